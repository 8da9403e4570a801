"""Whether a face is worth embedding, and how much it should count beside others of its track."""

import math
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from sidelong_faces.face import Face
from sidelong_faces.refinement import Sighting

Flaw = Literal["too small", "cut off", "too steep", "too dark", "unclear"]

_STEEPEST_PITCH_DEGREES = 55
_DARKEST_LEVEL = 12
_AMPLE_PIXELS = 90
_TELLING_YAW_DEGREES = 65
_TELLING_PITCH_DEGREES = 45
_TELLING_DOUBT = 0.05
_EYES_TO_MOUTH = np.s_[36:100, 28:84]


@dataclass(frozen=True)
class Standard:
    """What a face must be to be used. Poor faces resemble each other more than their owners."""

    smallest_pixels: float
    """The longer side of its box."""
    most_doubt: float = 0.06
    whole_width: bool = False
    """For video, where a face that is half in view will soon be all in view."""
    least_sharpness: float = 0

    def flaw(self, sighting: Sighting) -> Flaw | None:
        """The first reason not to use it."""
        face = sighting.face
        if sighting.detection.size_pixels < self.smallest_pixels:
            return "too small"
        slack = 0.03 * sighting.detection.size_pixels
        if np.any(face.landmarks < -slack) or np.any(face.landmarks - slack > face.picture.size):
            return "cut off"
        left, _, right, _ = sighting.detection.box.tolist()
        if self.whole_width and max(-left, right - face.picture.size[0]) > 2 * slack:
            return "cut off"
        if abs(face.pose.pitch_degrees) > _STEEPEST_PITCH_DEGREES:
            return "too steep"
        if sighting.brightness < _DARKEST_LEVEL:
            return "too dark"
        blurred = self.least_sharpness and _sharpness(face) < self.least_sharpness
        return "unclear" if blurred or sighting.landmark_doubt > self.most_doubt else None


def _sharpness(face: Face) -> float:
    """Fine detail over coarse, so that light and skin tone cancel. A good photo has about 0.65."""
    grey = cv2.cvtColor(face.aligned(), cv2.COLOR_RGB2GRAY).astype(np.float32)
    blurs = [cv2.GaussianBlur(grey, (0, 0), sigma)[_EYES_TO_MOUTH] for sigma in (1, 2, 4)]
    fine, coarse = np.abs(np.diff(blurs, axis=0)).mean(axis=(1, 2))
    return float(fine / (coarse + 1e-6))


def merit(sighting: Sighting) -> float:
    """Up to 1, for a large and clear face that looks into the camera."""
    pose = sighting.face.pose
    shortfall = (
        (pose.yaw_degrees / _TELLING_YAW_DEGREES) ** 2
        + (pose.pitch_degrees / _TELLING_PITCH_DEGREES) ** 2
        + (sighting.landmark_doubt / _TELLING_DOUBT) ** 2
    )
    size = min(1.0, sighting.detection.size_pixels / _AMPLE_PIXELS)
    return math.exp(-shortfall) * (size * sighting.detection.score) ** 2
