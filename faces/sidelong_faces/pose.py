"""Head pose, and the pose classes of PTFRM."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidelong_faces.arrays import Floats, Integers, floats

_CLASS_LIMITS_DEGREES = (25, 45, 75, 90)
POSE_CLASSES = len(_CLASS_LIMITS_DEGREES) + 1


def pose_classes(angles: Floats, *, yaw_only: bool = False) -> Integers:
    """The class of each (yaw, pitch, roll). The paper's signed sum would let turns cancel."""
    turns = np.abs(angles[..., 0]) if yaw_only else np.abs(angles).sum(axis=-1)
    return np.asarray(np.searchsorted(_CLASS_LIMITS_DEGREES, turns), np.int64)


@dataclass(frozen=True)
class HeadPose:
    """All zero for a face that looks into the camera."""

    yaw_degrees: float = 0.0
    """Positive when the nose points to the picture's right."""
    pitch_degrees: float = 0.0
    """Positive when the nose points up."""
    roll_degrees: float = 0.0
    """Positive when the head leans clockwise in the picture."""

    @cached_property
    def pose_class(self) -> int:
        """From 0, frontal, to 4."""
        return int(pose_classes(floats(self.angles)))

    @property
    def angles(self) -> tuple[float, float, float]:
        """Yaw, pitch and roll."""
        return self.yaw_degrees, self.pitch_degrees, self.roll_degrees

    def mirrored(self) -> HeadPose:
        """The pose in the mirror image."""
        return HeadPose(-self.yaw_degrees, self.pitch_degrees, -self.roll_degrees)

    def rotation(self) -> Floats:
        """The matrix that turns a frontal head to this pose: x right, y down, z to the camera."""
        angles = np.radians(self.angles)
        (cos_y, cos_p, cos_r), (sin_y, sin_p, sin_r) = np.cos(angles), np.sin(angles)
        yaw = floats([[cos_y, 0, sin_y], [0, 1, 0], [-sin_y, 0, cos_y]])
        pitch = floats([[1, 0, 0], [0, cos_p, -sin_p], [0, sin_p, cos_p]])
        roll = floats([[cos_r, -sin_r, 0], [sin_r, cos_r, 0], [0, 0, 1]])
        return roll @ yaw @ pitch
