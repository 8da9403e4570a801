"""A located face, and the two crops that are made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.cuts import Cuts
from sidelong_faces.geometry import (
    ALIGNED_LANDMARKS,
    ALIGNED_SIDE,
    fit_similarity,
    mirrored_landmarks,
    transformed,
)
from sidelong_faces.pictures import Picture, RgbPicture, Window, cropped, mirrored, whole
from sidelong_faces.pose import HeadPose

HEAD_SIDE = 256
# At these yaws, how many pixels of the aligned crop the face may reach beyond its landmarks.
_TURNED_DEGREES, _OUTLINE_MARGINS = (30, 55), (45, 12)
# LivePortrait's framing: where the middles of the eyes and of the mouth lie in a head crop.
_HEAD_AXIS = floats([[0.5, 0.517], [0.5, 0.688]]) * HEAD_SIDE


@dataclass(frozen=True, eq=False)
class Face:
    """Landmarks (5, 2) in a picture, and the pose that the camera saw."""

    picture: Picture
    landmarks: Floats
    pose: HeadPose

    def aligned(self) -> Pixels:
        """The crop that a recogniser takes."""
        return np.asarray(aligned_cuts([self]))[0]  # type: ignore[no-any-return]

    def alignment(self, *, mirrored: bool = False) -> Window:
        """How that crop, or its mirror image, is made.

        Half of a profile's crop is the room that it faces, which would make strangers in one room
        alike. That part is made black.
        """
        transform, yaw = fit_similarity(self.landmarks, ALIGNED_LANDMARKS), self.pose.yaw_degrees
        if mirrored:
            transform[0], yaw = [0, 0, ALIGNED_SIDE - 1] - transform[0], -yaw
        if abs(yaw) <= _TURNED_DEGREES[0]:
            return Window(self.picture, transform)
        forwards = transformed(self.landmarks, transform)[:, 0] * np.sign(yaw)
        outline = forwards.max() + np.interp(abs(yaw), _TURNED_DEGREES, _OUTLINE_MARGINS)
        shown = np.clip((outline - np.arange(ALIGNED_SIDE) * np.sign(yaw)) / 3 + 0.5, 0, 1)
        return Window(self.picture, transform, floats(shown))

    def head(self) -> Face:
        """The same face in a wide, upright crop, which holds on to nothing else of the picture.

        It is scaled by the distance from eyes to mouth, which barely changes as a head turns.
        """
        axis = np.stack([self.landmarks[:2].mean(axis=0), self.landmarks[3:].mean(axis=0)])
        window = fit_similarity(axis, _HEAD_AXIS)
        crop = cropped(self.picture, window, HEAD_SIDE)
        return Face(crop, transformed(self.landmarks, window), self.pose)

    def mirrored(self) -> Face:
        """The face in the mirror image of its picture."""
        return Face(
            RgbPicture(mirrored(whole(self.picture))),
            mirrored_landmarks(self.landmarks, self.picture.size[0]),
            self.pose.mirrored(),
        )


def aligned_cuts(faces: Sequence[Face]) -> Cuts:
    """The batch that a recogniser takes."""
    return Cuts([face.alignment() for face in faces], (ALIGNED_SIDE, ALIGNED_SIDE))
