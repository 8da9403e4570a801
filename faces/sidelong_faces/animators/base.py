"""What Pose-TTA asks of an animator."""

from collections.abc import Sequence
from typing import Protocol

from sidelong_faces.arrays import Pixels
from sidelong_faces.face import Face
from sidelong_faces.pose import HeadPose


class Animator(Protocol):
    """Changes the head pose and nothing else. Any thread may call it."""

    @property
    def name(self) -> str:
        """Tags stored views, so it changes whenever the pictures would."""

    def nearest_pose(self, wanted: HeadPose) -> HeadPose:
        """The pose within this animator's reach that is most like `wanted`."""

    def driving_pose(self, driving: Face) -> HeadPose:
        """The pose of a head crop by this animator's own measure, which `turn` can reproduce."""

    def turn(self, jobs: Sequence[tuple[Face, HeadPose]]) -> list[Pixels | None]:
        """The aligned crop of each head crop at its target pose; None if it shows no face."""
