"""Decides which passage each look belongs to, so that a name never moves to another face."""

import numpy as np

from sidelong_daemon.passage import Glimpse, Passage
from sidelong_daemon.tracking import Trail
from sidelong_faces.arrays import Floats
from sidelong_gallery.matching import Matcher

LINGER_SECONDS = 3.0
"""How long a face may be hidden and still come back to its passage."""

# Scores of a look against its own passage. Looks by one camera are far more alike than photos are.
_SAME_ON_A_TRAIL, _SAME_IF_CONTESTED, _SAME_AFTER_A_BREAK = 3.0, 5.0, 7.0
_DOUBTS_TO_PART = 2
# In face sizes: how far from where it was lost a face may return, at once and for each second.
_REACH, _REACH_PER_SECOND = 1.2, 0.5
_MOMENTUM_SECONDS = 0.7


class Passages:
    """The open passages of one camera."""

    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher
        self.open: list[Passage] = []

    def on(self, trail: Trail) -> Passage | None:
        """The passage that `trail` carries now."""
        return next((p for p in self.open if p.trail is trail and not p.lost), None)

    def follow(self, trails: list[Trail]) -> None:
        """Note which trails have gone on, and which have ended."""
        for passage in self.open:
            passage.lost |= passage.trail not in trails
            if not passage.lost and not passage.doubts:
                passage.seen_seconds = passage.trail.seen_seconds
                passage.box = passage.trail.detection.box

    def take_expired(self, seconds: float) -> list[Passage]:
        """Remove and return the passages that have been lost for too long."""
        expired = [p for p in self.open if p.lost and seconds - p.seen_seconds > LINGER_SECONDS]
        self.open = [passage for passage in self.open if passage not in expired]
        return expired

    def add(self, glimpses: dict[Trail, Glimpse], seconds: float) -> list[Passage]:
        """File one frame's glimpses, and return the passages that took one.

        Every trail is checked before any is rehomed, so that two who crossed can change places.
        """
        homes = {trail: self._kept(trail, glimpse, seconds) for trail, glimpse in glimpses.items()}
        taken = []
        for trail, glimpse in glimpses.items():
            passage = homes[trail]
            if passage is None and self.on(trail) is None:
                passage = self._rejoined(trail, glimpse, seconds) or self._opened(
                    trail, glimpse, seconds
                )
            if passage:
                trail.contested = False
                passage.add(glimpse, seconds)
                taken.append(passage)
        return taken

    def earlier_part(self, passage: Passage) -> Passage | None:
        """A lost passage nearby that has the name which `passage` is about to get."""
        leader = passage.match.named if passage.match else None
        for other in self.open:
            same = other.lost and other.named and leader and other.named.person == leader.person
            if same and _within_reach(other, passage.first_box, passage.first_seconds):
                return other
        return None

    def merge(self, earlier: Passage, later: Passage) -> None:
        """Carry `earlier` on along the trail of `later`, which no event has mentioned."""
        earlier.trail, earlier.lost = later.trail, False
        for glimpse in [*(g for g in later.evidence if g is not later.latest), later.latest]:
            earlier.add(glimpse, later.looked_seconds)
        self.open.remove(later)

    def _kept(self, trail: Trail, glimpse: Glimpse, seconds: float) -> Passage | None:
        """The trail's own passage, provided that the face is still that person's."""
        passage = self.on(trail)
        if passage is None:
            return None
        needed = _SAME_IF_CONTESTED if trail.contested else _SAME_ON_A_TRAIL
        if self._likeness(passage, glimpse) >= needed:
            return passage
        if passage.glimpses == 1 and not passage.announced:  # The first look may be the odd one.
            self.open.remove(passage)
            return None
        # One odd look may be a blur or a hand. It is neither believed nor kept.
        passage.doubts += 1
        passage.looked_seconds = seconds
        passage.lost = passage.doubts >= _DOUBTS_TO_PART
        return None

    def _rejoined(self, trail: Trail, glimpse: Glimpse, seconds: float) -> Passage | None:
        likeness = {
            passage: self._likeness(passage, glimpse)
            for passage in self.open
            if (passage.lost or passage.doubts or passage.trail.missed)
            and _within_reach(passage, glimpse.box, seconds)
        }
        passage = max(likeness, key=likeness.__getitem__, default=None)
        if passage is None or likeness[passage] < _SAME_AFTER_A_BREAK:
            return None
        passage.trail, passage.lost = trail, False
        return passage

    def _opened(self, trail: Trail, glimpse: Glimpse, seconds: float) -> Passage:
        self.open.append(Passage(trail, glimpse, seconds))
        return self.open[-1]

    def _likeness(self, passage: Passage, glimpse: Glimpse) -> float:
        known = [each.look for each in (*passage.evidence, passage.latest)]
        return self._matcher.likeness(glimpse.look, known)


def _within_reach(passage: Passage, box: Floats, seconds: float) -> bool:
    """Whether `box` is near where the face was lost, or where it was heading."""
    elapsed = abs(seconds - passage.seen_seconds)
    ahead = passage.trail.box_at(passage.trail.seen_seconds + min(elapsed, _MOMENTUM_SECONDS))
    corners = np.stack([box, passage.box, ahead]).reshape(3, 2, 2)
    centres, size = corners.mean(axis=1), np.diff(corners, axis=1).max()
    distance = np.linalg.norm(centres[1:] - centres[0], axis=1).min() / size
    return bool(distance <= _REACH + _REACH_PER_SECOND * elapsed)
