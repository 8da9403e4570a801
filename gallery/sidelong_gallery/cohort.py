"""Measures how much a face resembles the gallery as a whole.

Strangers who share the enrolled people's camera, light or ancestry score above strangers from
the web. Such a stranger resembles everyone who is enrolled, so the gallery itself can tell.
"""

import numpy as np

from sidelong_gallery.calibration import FIRST_TURNED_CLASS, Points
from sidelong_gallery.index import TemplateIndex

# For frontal and for turned faces: the mean deviation of strangers who share a camera, and how many
# times that their tail moves. Small, dim frontal faces also spread more widely.
_SAME_ROOM_MEANS, _TAIL_GAINS = (0.65, 0.3), (2.0, 1.0)
_TEMPLATES_WORTH_OF_ASSUMPTION = 12
_MOST_MEMBERS = 256


def same_room_shift(pose_class: int) -> float:
    """The deviations that a shared camera gives a stranger, until a gallery shows otherwise."""
    turned = pose_class >= FIRST_TURNED_CLASS
    return _SAME_ROOM_MEANS[turned] * _TAIL_GAINS[turned]


class Cohort:
    """One template each of an even sample of the enrolled."""

    def __init__(self, index: TemplateIndex) -> None:
        row_of = {index.owners[row]: row for row in index.sample(_MOST_MEMBERS)}
        self._calibration = index.tuning.calibration
        self._place_of = {person: place for place, person in enumerate(row_of)}
        self._members = self._calibration.points(*index.at(list(row_of.values())))

    def shift(self, probe: Points, leader: int, ignored: int | None) -> float:
        """How many deviations to take off the probe's scores. Its own person must not count."""
        deviations = self._calibration.deviations(probe, self._members)[0]
        left_out = [
            self._place_of[person] for person in (leader, ignored) if person in self._place_of
        ]
        deviations = np.delete(deviations, left_out)
        pose_class = int(probe.classes[0])
        measured = float(deviations.sum()) * _TAIL_GAINS[pose_class >= FIRST_TURNED_CLASS]
        total = measured + _TEMPLATES_WORTH_OF_ASSUMPTION * same_room_shift(pose_class)
        return max(0.0, total / (len(deviations) + _TEMPLATES_WORTH_OF_ASSUMPTION))
