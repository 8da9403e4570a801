"""What Pose-TTA asks of an animator."""

from typing import Protocol

from sidelong_faces.arrays import Pixels
from sidelong_faces.face import Face
from sidelong_faces.pose import HeadPose


class Animator(Protocol):
    """Changes the head pose and nothing else."""

    def turn(self, source: Face, target: HeadPose) -> Pixels:
        """The aligned crop of `source`, a head crop, as it would look at `target`."""
