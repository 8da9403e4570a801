"""A face that has been embedded: what is compared, on the camera's side and the gallery's alike."""

from dataclasses import dataclass, field
from typing import NamedTuple

from sidelong_faces.arrays import Floats
from sidelong_faces.face import Face
from sidelong_faces.pose import HeadPose

POSE_STEP_DEGREES = 15


class Turn(NamedTuple):
    """What is done to a source to make a synthetic view. Alignment would undo any roll."""

    mirrored: bool
    yaw_degrees: int
    pitch_degrees: int

    @classmethod
    def towards(cls, pose: HeadPose, *, mirrored: bool) -> Turn:
        """The turn to the nearest of a few poses, so that one view serves many frames."""
        yaw, pitch = (
            POSE_STEP_DEGREES * round(min(max(degrees, -limit), limit) / POSE_STEP_DEGREES)
            for degrees, limit in ((pose.yaw_degrees, 90), (pose.pitch_degrees, 45))
        )
        return cls(mirrored, yaw, pitch)

    @property
    def target(self) -> HeadPose:
        """The pose of the view."""
        return HeadPose(self.yaw_degrees, self.pitch_degrees)


@dataclass(eq=False)
class Look:
    """One sight of a face. Its synthetic views are kept with it, and so are forgotten with it."""

    head: Face
    """The wide crop that animators work on."""
    embeddings: Floats
    """(2, D), of the face and its mirror image, before PTFRM."""
    views: dict[Turn, Floats | None] = field(default_factory=dict)
    """The like embeddings of each synthetic view, or None where it showed no usable face."""
    driving_pose: HeadPose | None = None
    """The animator's own reading of the pose, once it has been asked."""

    @property
    def pose(self) -> HeadPose:
        """The pose that the camera saw."""
        return self.head.pose
