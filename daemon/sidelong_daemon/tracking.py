"""Follows boxes from frame to frame, by motion alone. Who they are is decided elsewhere."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.optimize import linear_sum_assignment

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.detection import CONFIDENT_SCORE, Detection
from sidelong_faces.geometry import overlaps

_COAST_SECONDS = 0.55
# Distances are in face sizes, so that near and far faces behave alike.
_DETECTOR_NOISE = 0.06
_UNKNOWN_SPEED = 2.5
_ACCELERATION = 4.0
_WIDEST_GATE, _NARROWEST_GATE = 1.2, 0.5
_SIZE_GATE = np.log(1.7)
_TOUCHING_OVERLAP = 0.15
_NO_MATCH = 1e6


@dataclass(eq=False)
class Trail:
    """One face's unbroken path: a constant-velocity Kalman filter on the centre of its box."""

    detection: Detection
    seen_seconds: float
    hits: int = 1
    examined_seconds: float = -math.inf
    contested: bool = False
    """Set when it may have jumped to another face: it was lost a moment, or touched another."""
    missed: bool = False
    """Whether it was not found when it was last sought."""
    _state: Floats = field(init=False)
    """Rows of position and velocity, columns of x and y."""
    _covariance: Floats = field(init=False)

    def __post_init__(self) -> None:
        self._state = floats([self.detection.centre, [0, 0]])
        self._covariance = floats(np.diag([_DETECTOR_NOISE**2, _UNKNOWN_SPEED**2]))

    @property
    def speed(self) -> float:
        """Face sizes per second."""
        return float(np.hypot(*self._state[1]) / self.detection.size_pixels)

    def box_at(self, seconds: float) -> Floats:
        """Where the box is expected."""
        centre = self._state[0] + self._state[1] * (seconds - self.seen_seconds)
        return floats(self.detection.box.reshape(2, 2) + (centre - self.detection.centre)).ravel()

    def gate_at(self, seconds: float) -> float:
        """How far from the expected place, in face sizes, the face may turn up."""
        deviation = np.sqrt(self._predicted(seconds)[1][0, 0])
        return float(np.clip(3 * deviation, _NARROWEST_GATE, _WIDEST_GATE))

    def update(self, detection: Detection, seconds: float) -> None:
        """Take in where the face was seen."""
        state, covariance = self._predicted(seconds)
        gain = covariance[:, 0] / (covariance[0, 0] + _DETECTOR_NOISE**2)
        self._state = floats(state + np.outer(gain, detection.centre - state[0]))
        self._covariance = floats(covariance - np.outer(gain, covariance[0]))
        self.detection, self.seen_seconds = detection, seconds
        self.hits += 1
        self.contested |= self.missed
        self.missed = False

    def _predicted(self, seconds: float) -> tuple[Floats, Floats]:
        elapsed = seconds - self.seen_seconds
        motion = floats([[1, elapsed], [0, 1]])
        push = floats([[elapsed**2 / 2], [elapsed]]) * _ACCELERATION
        return motion @ self._state, motion @ self._covariance @ motion.T + push @ push.T


class Tracker:
    """The trails of one camera."""

    def __init__(self) -> None:
        self.trails: list[Trail] = []

    def update(self, detections: list[Detection], seconds: float, sought: list[Trail]) -> None:
        """Assign `detections` to trails. Those in `sought` that get none have been missed.

        A faint detection may carry a trail on, but only a confident one may start one.
        """
        confident = [found for found in detections if found.score >= CONFIDENT_SCORE]
        faint = [found for found in detections if found.score < CONFIDENT_SCORE]
        free, unclaimed = _assign(self.trails, confident, seconds)
        free, _ = _assign(free, faint, seconds)
        missed = [trail for trail in free if trail in sought]
        for trail in missed:
            trail.missed = True
        self.trails = [
            trail
            for trail in self.trails
            if trail not in missed or seconds - trail.seen_seconds <= _COAST_SECONDS
        ]
        self.trails += [Trail(found, seconds) for found in unclaimed]
        if len(self.trails) > 1:
            boxes = floats([trail.box_at(seconds) for trail in self.trails])
            touching = (overlaps(boxes, boxes) > _TOUCHING_OVERLAP).sum(axis=1) > 1
            for trail, touches in zip(self.trails, touching.tolist(), strict=True):
                trail.contested |= touches


def _assign(
    trails: list[Trail], detections: list[Detection], seconds: float
) -> tuple[list[Trail], list[Detection]]:
    """Update trails by the assignment of least total cost; return what is left of each list."""
    if not trails or not detections:
        return trails, detections
    expected = floats([trail.box_at(seconds) for trail in trails]).reshape(-1, 2, 2).mean(axis=1)
    sizes = floats([[trail.detection.size_pixels] for trail in trails])
    gates = floats([[trail.gate_at(seconds)] for trail in trails])
    offsets = expected[:, None] - floats([found.centre for found in detections])
    distances = np.linalg.norm(offsets, axis=2) / sizes
    growth = np.abs(np.log(floats([found.size_pixels for found in detections]) / sizes))
    costs = np.where((distances < gates) & (growth < _SIZE_GATE), distances + growth, _NO_MATCH)

    pairs = {
        row: column
        for row, column in zip(*linear_sum_assignment(costs), strict=True)
        if costs[row, column] < _NO_MATCH
    }
    for row, column in pairs.items():
        trails[row].update(detections[column], seconds)
    return (
        [trail for row, trail in enumerate(trails) if row not in pairs],
        [found for column, found in enumerate(detections) if column not in pairs.values()],
    )
