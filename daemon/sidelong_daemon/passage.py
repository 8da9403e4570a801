"""One person's stay in view of one camera: the evidence of who they are, and when to look again."""

import math
from dataclasses import dataclass, field

from sidelong_daemon.events.schema import new_id
from sidelong_daemon.tracking import Trail
from sidelong_faces.arrays import Floats
from sidelong_faces.look import Look
from sidelong_gallery.matching import Candidate, Match
from sidelong_gallery.records import Person

_KEPT_GLIMPSES = 6
_BETTER_VIEW = 1.3
_EAGER_SECONDS, _PATIENT_SECONDS, _RECHECK_SECONDS = 0.2, 0.9, 1.5
_PROMISING_SHORTFALL, _HOPELESS_SHORTFALL = 1.7, 2.0
_TIMING_SLACK_SECONDS = 0.03
# Of the false-name budget, for the first decisions. One or two looks must be overwhelming.
_FIRST_SHARES = (0.1, 0.3)
# Decisions in one spell rest on much the same evidence, and so count as one chance.
_FIRST_SPELL_SHARE, _DECISIONS_PER_SPELL = 0.8, 2 * _KEPT_GLIMPSES


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A look, with where it was taken and how much it counts."""

    look: Look
    merit: float
    box: Floats
    mirrored: bool = False


@dataclass(eq=False)
class Passage:
    """What events call a track. It outlives its trail while the face is turned away or hidden."""

    trail: Trail
    latest: Glimpse
    looked_seconds: float
    id: str = field(default_factory=new_id)
    lost: bool = False
    """Whether `trail` has ended or gone to another face."""
    first_box: Floats = field(init=False)
    first_seconds: float = field(init=False)
    box: Floats = field(init=False)
    seen_seconds: float = field(init=False)
    evidence: list[Glimpse] = field(default_factory=list)
    """The best glimpses, best first."""
    glimpses: int = 0
    doubts: int = 0
    """How many looks in a row did not seem to be this person."""
    decisions: int = 0
    match: Match | None = None
    """The verdict on `evidence`, or None when that has changed."""
    named: Candidate | None = None
    naming_event: str | None = None
    announced: set[Person | None] = field(default_factory=set)
    """Whom events have called it. None stands for `unknown`."""

    def __post_init__(self) -> None:
        self.first_box = self.box = self.latest.box
        self.first_seconds = self.seen_seconds = self.looked_seconds

    def add(self, glimpse: Glimpse, seconds: float) -> None:
        """Keep the glimpse if it is among the best.

        Evidence is chosen by the picture's merit and never by its score. It therefore settles,
        and someone who lingers gets no more chances of a wrong name.
        """
        self.latest, self.box = glimpse, glimpse.box
        self.looked_seconds = self.seen_seconds = seconds
        self.glimpses += 1
        self.doubts = 0
        full = len(self.evidence) == _KEPT_GLIMPSES
        if not full or glimpse.merit > _BETTER_VIEW * self.evidence[-1].merit:
            kept = [*self.evidence[: _KEPT_GLIMPSES - 1], glimpse]
            self.evidence = sorted(kept, key=lambda each: -each.merit)
            self.match = None
            self.decisions += 1

    @property
    def budget_share(self) -> float:
        """How much of the false-name budget a decision on the present evidence may use."""
        if self.decisions <= len(_FIRST_SHARES):
            return _FIRST_SHARES[self.decisions - 1]
        # Later spells share the rest, in parts that add up to one however long the passage lasts.
        spell = (self.decisions - 1) // _DECISIONS_PER_SPELL
        return (1 - _FIRST_SPELL_SHARE) / spell / (spell + 1) if spell else _FIRST_SPELL_SHARE

    @property
    def is_promising(self) -> bool:
        """Whether more looks stand a fair chance of bringing a name."""
        return self._shortfall < _PROMISING_SHORTFALL

    @property
    def is_urgent(self) -> bool:
        """Whether a look that is due should not wait for the next scan."""
        return bool(self.doubts) or (
            self.named is None and self.is_promising and self.decisions < _KEPT_GLIMPSES
        )

    def wants_look(self, seconds: float) -> bool:
        """Whether it is time for another look, however good the view."""
        return self._waited(seconds, self._interval_seconds())

    def wants_better_view(self, seconds: float) -> bool:
        """Whether a view that beats the evidence would be taken now."""
        interval_seconds = _EAGER_SECONDS if self.is_promising else _PATIENT_SECONDS / 2
        return self.named is None and self._waited(seconds, interval_seconds)

    def is_better_view(self, merit: float) -> bool:
        """Whether a view of this merit beats all the evidence or, if a name is near, the worst."""
        return merit > _BETTER_VIEW * self.evidence[-1 if self.is_promising else 0].merit

    @property
    def _shortfall(self) -> float:
        """How far the leader is from the threshold of the whole budget."""
        return self.match.shortfall + math.log10(self.budget_share) if self.match else 0.0

    def _waited(self, seconds: float, interval_seconds: float) -> bool:
        return seconds - self.looked_seconds >= interval_seconds - _TIMING_SLACK_SECONDS

    def _interval_seconds(self) -> float:
        if self.doubts or self.trail.contested:
            return _EAGER_SECONDS
        is_hopeless = self.glimpses > 1 and self._shortfall > _HOPELESS_SHORTFALL
        if self.named or is_hopeless or self.glimpses >= 2 * _KEPT_GLIMPSES:
            return _RECHECK_SECONDS
        is_gathering = self.is_promising and len(self.evidence) < _KEPT_GLIMPSES
        return _EAGER_SECONDS if is_gathering else _PATIENT_SECONDS
