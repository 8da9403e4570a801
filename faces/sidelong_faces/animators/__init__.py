"""Animators turn a face to another head pose."""

from sidelong_faces.animators.base import Animator
from sidelong_faces.animators.geometric import GeometricAnimator

__all__ = ["Animator", "GeometricAnimator"]
