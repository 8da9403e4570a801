"""Pose-TTA (Jung, Jang and Chung, 2025): compare two faces at the same head pose.

The more frontal face of a pair is turned to the pose of the other, since hiding part of a face
invents less than frontalising one does.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sidelong_faces.arrays import Floats, unit_length
from sidelong_faces.look import POSE_STEP_DEGREES, Look, Turn
from sidelong_faces.pose import HeadPose
from sidelong_faces.ptfrm import Ptfrm
from sidelong_faces.views import Views

Role = Literal["source", "driving"]

_SMALLEST_TURN_DEGREES = 20


@dataclass(frozen=True)
class TtaOptions:
    """The paper's choices. The others are for its ablations."""

    real_weight: float = 0.75
    """Synthetic views get the rest."""
    mirror_rule: bool = True
    frontalise: bool = False
    """Turn the less frontal face instead, as the methods before Pose-TTA did."""


@dataclass(frozen=True, eq=False)
class Roles:
    """The face selector's verdict on a pair."""

    source: Look
    driving: Look
    mirrored: bool
    """Whether the source is mirrored first, so that no hidden cheek has to be invented."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """A look and a template, each aggregated to a unit vector for comparison with the other."""

    look_vector: Floats
    template_vector: Floats
    look_role: Role
    roles: Roles
    turn: Turn | None
    """The synthetic view that counted, if one did."""


class PoseTta:
    """Aggregates the views of pairs. Without `views`, only the real ones count."""

    def __init__(self, views: Views | None, options: TtaOptions | None = None) -> None:
        self._views = views
        self._options = options or TtaOptions()

    def roles(self, look: Look, template: Look) -> Roles:
        """The smaller |yaw| is the source. A tie goes to the template, whose views are reused."""
        look_is_source = abs(look.pose.yaw_degrees) < abs(template.pose.yaw_degrees)
        if self._options.frontalise:
            look_is_source = not look_is_source
        source, driving = (look, template) if look_is_source else (template, look)
        opposed = source.pose.yaw_degrees * driving.pose.yaw_degrees < 0
        return Roles(source, driving, mirrored=opposed and self._options.mirror_rule)

    def compare(self, pairs: Sequence[tuple[Look, Look]], ptfrm: Ptfrm) -> list[Comparison]:
        """Aggregate each (look, template): four views of the source and two of the driving face."""
        roles = [self.roles(look, template) for look, template in pairs]
        turns = [self._turn(pair) for pair in roles]
        if self._views:
            self._views.order(
                [(r.source, turn) for r, turn in zip(roles, turns, strict=True) if turn]
            )
        return [
            self._aggregated(look, pair, turn, ptfrm)
            for (look, _), pair, turn in zip(pairs, roles, turns, strict=True)
        ]

    def _turn(self, roles: Roles) -> Turn | None:
        """None where the poses already agree: a view would then add nothing but distortion."""
        start = roles.source.pose.yaw_degrees * (-1 if roles.mirrored else 1)
        if not self._views or abs(roles.driving.pose.yaw_degrees - start) < _SMALLEST_TURN_DEGREES:
            return None
        if self._options.frontalise:
            return Turn.towards(HeadPose(), mirrored=roles.mirrored)
        turn = Turn.towards(self._views.driving_pose(roles.driving), mirrored=roles.mirrored)
        progress = abs(turn.yaw_degrees) - start * math.copysign(1, roles.driving.pose.yaw_degrees)
        return (
            turn if progress >= POSE_STEP_DEGREES / 2 else None
        )  # An animator's reach may be short.

    def _aggregated(self, look: Look, roles: Roles, turn: Turn | None, ptfrm: Ptfrm) -> Comparison:
        source, driving = (
            ptfrm.total(side.embeddings, side.pose) for side in (roles.source, roles.driving)
        )
        synthetic = roles.source.views.get(turn) if turn else None
        if turn is None or synthetic is None:
            turn = None
        else:
            real = self._options.real_weight
            source = real * source + (1 - real) * ptfrm.total(synthetic, turn.target)
        source, driving = unit_length(source), unit_length(driving)
        if look is roles.source:
            return Comparison(source, driving, "source", roles, turn)
        return Comparison(driving, source, "driving", roles, turn)
