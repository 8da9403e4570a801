"""Head pose, and the pose classes of PTFRM."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from sidelong_faces.arrays import Floats, floats

_CLASS_LIMITS_DEGREES = (25, 45, 75, 90)
POSE_CLASSES = len(_CLASS_LIMITS_DEGREES) + 1


@dataclass(frozen=True)
class HeadPose:
    """All zero for a face that looks into the camera."""

    yaw_degrees: float = 0.0
    """Positive when the nose points to the picture's right."""
    pitch_degrees: float = 0.0
    """Positive when the nose points up."""
    roll_degrees: float = 0.0
    """Positive when the head leans clockwise in the picture."""

    @property
    def pose_class(self) -> int:
        """From 0, frontal, to 4. The paper sums signed angles, which would let turns cancel."""
        total = abs(self.yaw_degrees) + abs(self.pitch_degrees) + abs(self.roll_degrees)
        return bisect_left(_CLASS_LIMITS_DEGREES, total)

    @property
    def yaw_class(self) -> int:
        """The class in the paper's variant that ignores pitch and roll."""
        return bisect_left(_CLASS_LIMITS_DEGREES, abs(self.yaw_degrees))

    def mirrored(self) -> "HeadPose":
        """The pose in the mirror image."""
        return HeadPose(-self.yaw_degrees, self.pitch_degrees, -self.roll_degrees)

    def rotation(self) -> Floats:
        """The matrix that turns a frontal head to this pose: x right, y down, z to the camera."""
        angles = np.radians([self.yaw_degrees, self.pitch_degrees, self.roll_degrees])
        (cos_y, cos_p, cos_r), (sin_y, sin_p, sin_r) = np.cos(angles), np.sin(angles)
        yaw = floats([[cos_y, 0, sin_y], [0, 1, 0], [-sin_y, 0, cos_y]])
        pitch = floats([[1, 0, 0], [0, cos_p, -sin_p], [0, sin_p, cos_p]])
        roll = floats([[cos_r, -sin_r, 0], [sin_r, cos_r, 0], [0, 0, 1]])
        return roll @ yaw @ pitch
