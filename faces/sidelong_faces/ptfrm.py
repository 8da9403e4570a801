"""PTFRM at inference: a map for each pose class, from profile towards frontal embeddings.

The paper's projection, linear layer and batch norm are all affine once trained, so they are
folded into one matrix and one offset for each class. `networks.ptfrm` has the trainable form.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from sidelong_faces.arrays import Floats, floats, unit_length
from sidelong_faces.pose import POSE_CLASSES, HeadPose, pose_classes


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

    def total(self, embeddings: Floats, pose: HeadPose) -> Floats:
        """The sum (..., D) of views (..., views, D) at `pose`, each mapped and of unit length."""
        return self._total(
            embeddings, int(pose_classes(floats(pose.angles), yaw_only=self.yaw_only))
        )

    def vectors(self, embeddings: Floats, angles: Floats) -> Floats:
        """A unit vector (N, D) for each face, from its real views (N, views, D) and pose (N, 3)."""
        classes = pose_classes(angles, yaw_only=self.yaw_only)
        totals = np.empty_like(embeddings[:, 0])
        for pose_class in set(classes.tolist()):
            rows = classes == pose_class
            totals[rows] = self._total(embeddings[rows], pose_class)
        return unit_length(totals)

    def _total(self, embeddings: Floats, pose_class: int) -> Floats:
        flat = unit_length(embeddings).reshape(-1, embeddings.shape[-1])  # One product, not many.
        mapped = unit_length(flat @ self.matrices[pose_class].T + self.offsets[pose_class])
        return floats(mapped.reshape(embeddings.shape).sum(axis=-2))
