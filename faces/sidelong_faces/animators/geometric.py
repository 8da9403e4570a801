"""An animator that needs no weights: it paints the source on a shallow relief and turns that.

A full generic head makes better pictures and worse matches. It gives everyone the same nose and
chin in outline, and the recogniser believes them.
"""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.face import Face
from sidelong_faces.geometry import (
    ALIGNED_LANDMARKS,
    ALIGNED_SIDE,
    fit_similarity,
    restored,
    transformed,
)
from sidelong_faces.pictures import whole
from sidelong_faces.pose import HeadPose

_FURTHEST_YAW_DEGREES = 45
# Lengths are in pixels of the aligned crop, from the tip of the nose.
_LANDMARKS = ALIGNED_LANDMARKS - ALIGNED_LANDMARKS[2]
_RELIEF_DEPTH, _RELIEF_HALF_WIDTH = 15, 36
_ACROSS = floats(np.linspace(-200, 200, 401))


class GeometricAnimator:
    """One warp, of a tenth of a millisecond. It turns about the upright axis, and 45° at most."""

    name = "geometric-1"

    def nearest_pose(self, wanted: HeadPose) -> HeadPose:
        """A relief has no sides to show."""
        return HeadPose(_reachable(wanted.yaw_degrees))

    def driving_pose(self, driving: Face) -> HeadPose:
        """It has no reading of its own, and takes the refiner's."""
        return self.nearest_pose(driving.pose)

    def turn(self, jobs: Sequence[tuple[Face, HeadPose]]) -> list[Pixels | None]:
        """The aligned crop of each head crop at its target pose."""
        return [_turned(source, _reachable(target.yaw_degrees)) for source, target in jobs]


def _reachable(yaw_degrees: float) -> float:
    return min(max(yaw_degrees, -_FURTHEST_YAW_DEGREES), _FURTHEST_YAW_DEGREES)


def _turned(source: Face, yaw_degrees: float) -> Pixels:
    own_yaw = _reachable(source.pose.yaw_degrees)
    placement = fit_similarity(_projected(_LANDMARKS, own_yaw), source.landmarks)
    places = transformed(_projected(_surface(yaw_degrees), own_yaw), placement)
    return np.asarray(
        cv2.remap(whole(source.picture), places[..., 0], places[..., 1], cv2.INTER_LINEAR)
    )


def _projected(points: Floats, yaw_degrees: float) -> Floats:
    """Where a camera sees points (..., 2) of the relief once it is turned."""
    x, y, angle = points[..., 0], points[..., 1], np.radians(yaw_degrees)
    depth = _RELIEF_DEPTH * np.exp(-np.square(x / _RELIEF_HALF_WIDTH))
    return floats(np.stack([x * np.cos(angle) + depth * np.sin(angle), y], axis=-1))


@lru_cache(maxsize=16)
def _surface(yaw_degrees: float) -> Floats:
    """The point of the turned relief that each pixel of its aligned crop shows."""
    alignment = fit_similarity(_projected(_LANDMARKS, yaw_degrees), ALIGNED_LANDMARKS)
    seen = restored(floats(np.indices((ALIGNED_SIDE, ALIGNED_SIDE)).T), alignment)
    outline = _projected(np.stack([_ACROSS, _ACROSS], axis=1), yaw_degrees)[:, 0]
    seen[..., 0] = np.interp(seen[..., 0], outline, _ACROSS)
    return seen
