"""PTFRM at inference: a map for each pose class, from profile towards frontal embeddings.

The paper's projection, linear layer and batch norm are all affine once trained, so they are
folded into one matrix and one offset for each class. `networks.ptfrm` has the trainable form.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from sidelong_faces.arrays import Floats, floats, unit_length
from sidelong_faces.pose import POSE_CLASSES, HeadPose


@dataclass(frozen=True, eq=False)
class Ptfrm:
    """Matrices (classes, D, D) and offsets (classes, D)."""

    matrices: Floats
    offsets: Floats
    yaw_only: bool = False
    """The paper's variant in which pitch and roll do not count towards the class."""

    @classmethod
    def identity(cls, dimensions: int) -> Self:
        """The map that changes nothing, for a recogniser that has no weights yet."""
        matrices = np.tile(np.eye(dimensions), (POSE_CLASSES, 1, 1))
        return cls(floats(matrices), floats(np.zeros((POSE_CLASSES, dimensions))))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        tensors = load(data)
        return cls(tensors["matrices"], tensors["offsets"], bool(tensors["yaw_only"]))

    def to_bytes(self) -> bytes:
        """The contents of a safetensors file."""
        tensors = {"matrices": self.matrices, "offsets": self.offsets}
        contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
        return save({**contiguous, "yaw_only": np.array(self.yaw_only)})

    def class_of(self, pose: HeadPose) -> int:
        """Which of the maps applies at `pose`."""
        return pose.yaw_class if self.yaw_only else pose.pose_class

    def total(self, embeddings: Floats, pose: HeadPose) -> Floats:
        """The sum (..., D) of views (..., views, D) at `pose`, each mapped and of unit length."""
        index = self.class_of(pose)
        mapped = unit_length(embeddings) @ self.matrices[index].T + self.offsets[index]
        return floats(unit_length(mapped).sum(axis=-2))

    def vectors(self, embeddings: Floats, poses: list[HeadPose]) -> Floats:
        """A unit vector (N, D) for each face, from its real views (N, views, D)."""
        rows_of_class = defaultdict(list)
        for row, pose in enumerate(poses):
            rows_of_class[self.class_of(pose)].append(row)
        totals = np.empty_like(embeddings[:, 0])
        for rows in rows_of_class.values():
            totals[rows] = self.total(embeddings[rows], poses[rows[0]])
        return unit_length(totals)
