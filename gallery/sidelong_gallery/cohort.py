"""Measures how much a face resembles the gallery as a whole.

Strangers who share the enrolled people's camera, light or ancestry score above strangers from
the web. Such a stranger resembles everyone who is enrolled, so the gallery itself can tell.
"""

import numpy as np

from sidelong_gallery.calibration import Calibration, Points
from sidelong_gallery.index import TemplateIndex

SAME_ROOM_SHIFT = 0.7
"""In deviations. It is assumed until the gallery is large enough to show otherwise."""

_TEMPLATES_WORTH_OF_ASSUMPTION = 12
_MOST_MEMBERS = 256


class Cohort:
    """One template each of an even sample of the enrolled."""

    def __init__(self, index: TemplateIndex, calibration: Calibration) -> None:
        sampled = np.linspace(0, len(index) - 1, min(len(index), _MOST_MEMBERS)).round().astype(int)
        row_of = {index.person_ids[row]: row for row in sampled.tolist()}
        self._calibration = calibration
        self._place_of = {person_id: place for place, person_id in enumerate(row_of)}
        self._members = calibration.points(*index.at(list(row_of.values())))

    def shift(self, probe: Points, leader_id: str) -> float:
        """How many deviations to take off the probe's scores. Its own person must not count."""
        deviations = self._calibration.deviations(probe, self._members)[0]
        if leader_id in self._place_of:
            deviations = np.delete(deviations, self._place_of[leader_id])
        total = float(deviations.sum()) + _TEMPLATES_WORTH_OF_ASSUMPTION * SAME_ROOM_SHIFT
        return max(0.0, total / (len(deviations) + _TEMPLATES_WORTH_OF_ASSUMPTION))
