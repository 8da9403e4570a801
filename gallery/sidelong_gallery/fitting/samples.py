"""Embedded photos of known people."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sidelong_faces.arrays import Floats, Integers, floats
from sidelong_faces.pose import HeadPose, pose_classes


@dataclass(frozen=True, eq=False)
class Samples:
    """A row for each photo."""

    embeddings: Floats
    """(N, 2, D), before PTFRM."""
    angles: Floats
    """(N, 3): yaw, pitch and roll in degrees."""
    people: Integers

    @classmethod
    def of(
        cls, embeddings: Sequence[Floats], poses: Sequence[HeadPose], names: Sequence[str]
    ) -> Samples:
        """People are numbered in the order of their names."""
        angles = floats([pose.angles for pose in poses])
        return cls(floats(embeddings), angles, np.unique(names, return_inverse=True)[1])

    def __len__(self) -> int:
        return len(self.people)

    def __getitem__(self, rows: NDArray[np.bool_] | Integers) -> Samples:
        return Samples(self.embeddings[rows], self.angles[rows], self.people[rows])

    @cached_property
    def poses(self) -> list[HeadPose]:
        """The angles as poses."""
        return [HeadPose(*angles) for angles in self.angles.tolist()]

    @cached_property
    def classes(self) -> Integers:
        """The pose class of each photo."""
        return pose_classes(self.angles)

    @property
    def people_count(self) -> int:
        """How many people there are."""
        return len(np.unique(self.people))

    def folds(self, count: int) -> Integers:
        """A fold for each photo, such that no person is in two."""
        return np.unique(self.people, return_inverse=True)[1] % count
