"""1:N matching: a shortlist from FAISS, rescored by Pose-TTA, against a budget of false names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product

import numpy as np

from sidelong_faces.arrays import Floats, floats, unit_length
from sidelong_faces.look import Look
from sidelong_faces.pose_tta import Comparison, PoseTta, Role
from sidelong_gallery.calibration import Points, pair_kinds
from sidelong_gallery.cohort import Cohort, same_room_shift
from sidelong_gallery.following import Follower
from sidelong_gallery.index import TemplateIndex
from sidelong_gallery.records import Person
from sidelong_gallery.tuning import Tuning

CANDIDATES = 5
_SHORTLIST_TEMPLATES, _CONTENDERS = 24, 3
_VIEWS_CAN_MOVE = 0.8
"""Synthetic views seldom change a score by more, so those further behind need none."""
_RUNNER_UP_SHARE = 0.8


@dataclass(frozen=True)
class Candidate:
    """An enrolled person whom a face may be."""

    person: Person
    score: float
    """5 means that one stranger in 10^5 would be as alike."""
    template: str
    """The label of their best template."""
    template_id: str
    role: Role
    """Of the best look, against that template."""
    template_look: Look = field(repr=False, compare=False)
    used_views: bool = False


@dataclass(frozen=True)
class Match:
    """Candidates, best first, and the score that a name needs."""

    candidates: list[Candidate]
    threshold: float

    @property
    def shortfall(self) -> float:
        """How far the leader is below the threshold."""
        return self.threshold - self.candidates[0].score if self.candidates else math.inf

    @property
    def named(self) -> Candidate | None:
        """The leader, if they reach the threshold and no look-alike is close behind."""
        # The expired stay among the candidates, lest a look-alike be named in their place.
        if self.shortfall > 0 or self.candidates[0].person.has_expired:
            return None
        leader, *others = self.candidates
        return None if others and others[0].score > _RUNNER_UP_SHARE * leader.score else leader


@dataclass(frozen=True)
class Verdict:
    """The answer to whether two faces are one person's."""

    score: float
    threshold: float
    comparison: Comparison

    @property
    def same(self) -> bool:
        """Whether the score reaches the threshold."""
        return self.score >= self.threshold


@dataclass(frozen=True, eq=False)
class _Probe:
    """The looks of one face, best first."""

    looks: Sequence[Look]
    weights: Floats
    shift: float


class Matcher:
    """Matches against a store. It belongs to one thread, and sees changes when it is refreshed."""

    def __init__(self, follower: Follower, tta: PoseTta, false_name_rate: float) -> None:
        self._follower = follower
        self._tta = tta
        self._false_name_rate = false_name_rate

    def on(self, follower: Follower) -> Matcher:
        """A matcher like this one, for another gallery."""
        return Matcher(follower, self._tta, self._false_name_rate)

    def refresh(self) -> bool:
        """Catch up with the store, and say whether it had changed."""
        if changed := self._follower.catch_up():
            self.__dict__.pop("_cohort", None)
        return changed

    @property
    def tuning(self) -> Tuning:
        """The PTFRM and the calibration in use."""
        return self._index.tuning

    @property
    def people_count(self) -> int:
        """How many were enrolled at the last refresh."""
        return self._index.people

    def threshold(self, budget_share: float = 1.0) -> float:
        """Each template, and each person's mean template, is one chance of a wrong name."""
        chances = max(1, self._index.templates + self._index.people_with_several)
        return math.log10(chances / (self._false_name_rate * budget_share))

    def match(
        self,
        look: Look,
        budget_share: float = 1.0,
        *,
        with_views: bool = True,
        ignoring: Person | None = None,
    ) -> Match:
        """Match a photo's face, which may use `budget_share` of the false-name rate."""
        floor = -math.inf if with_views else math.inf
        return self._match([look], [1.0], self.threshold(budget_share), floor, ignoring)

    def match_track(
        self, looks: Sequence[Look], merits: Sequence[float], budget_share: float
    ) -> Match:
        """Match several looks of one face, the best first. No view is spent on a hopeless case."""
        threshold = self.threshold(budget_share)
        return self._match(looks, merits, threshold, threshold - _VIEWS_CAN_MOVE, None)

    def verify(self, firsts: Sequence[Look], seconds: Sequence[Look]) -> Verdict:
        """Compare two sets of photos, as if the second were the only person enrolled."""
        pairs = self._tta.compare(list(product(firsts, seconds)), self.tuning.ptfrm)
        weights = floats([1] * len(pairs))
        score = self.tuning.scores(
            self._fused([pair.look_vector for pair in pairs], weights, firsts[0]),
            self._fused([pair.template_vector for pair in pairs], weights, seconds[0]),
            same_room_shift(max(firsts[0].pose.pose_class, seconds[0].pose.pose_class)),
        )
        return Verdict(score.item(), -math.log10(self._false_name_rate), pairs[0])

    def likeness(self, look: Look, others: Sequence[Look]) -> float:
        """The best score of `look` against `others`, by real views; 0 if there are none."""
        if not others:
            return 0.0
        point, references = self.tuning.real_points([look]), self.tuning.real_points(others)
        return float(self.tuning.scores(point, references).max())

    def looks_of(self, person: Person) -> list[Look]:
        """A person's templates."""
        templates = map(self._follower.template_at, self._index.rows_of(person.number))
        return [template.look for template in templates if template]

    def may_be_named(self, person: Person) -> bool:
        """Whether `person` has been neither erased nor made to expire."""
        return any(not now.has_expired for now in self._follower.store.having(id=person.id))

    @property
    def _index(self) -> TemplateIndex:
        return self._follower.index

    @cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self._index)

    def _match(
        self,
        looks: Sequence[Look],
        merits: Sequence[float],
        threshold: float,
        floor: float,
        ignoring: Person | None,
    ) -> Match:
        """Only the leaders are rescored with views, and only if they reach `floor`."""
        weights, ignored = floats(merits), ignoring.number if ignoring else None
        point = self._fused(self.tuning.vectors(looks), weights, looks[0])
        rows = self._shortlist(point, ignored)
        if not rows:
            return Match([], threshold)
        scores, rows, shift = self._ranked(point, rows, ignored)
        probe, candidates = _Probe(looks, weights, shift), []
        for place, (score, row) in enumerate(zip(scores, rows, strict=True)):
            if template := self._follower.template_at(row):
                is_source = self._tta.roles(looks[0], template.look).source is looks[0]
                role: Role = "source" if is_source else "driving"
                candidate = Candidate(
                    template.person, score, template.label, template.id, role, template.look
                )
                contends = place < _CONTENDERS and score >= max(floor, scores[0] - _VIEWS_CAN_MOVE)
                candidates.append(
                    self._with_views(candidate, row, probe) if contends else candidate
                )
        return Match(sorted(candidates, key=lambda candidate: -candidate.score), threshold)

    def _shortlist(self, point: Points, ignored: int | None) -> list[int]:
        rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES)
        # One person's many templates must not hide the runner-up.
        crowd = len(self._index.rows_of(self._index.owners[rows[0]])) if rows else 0
        if crowd > _SHORTLIST_TEMPLATES // 2:
            rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES + crowd)
        return [row for row in rows if self._index.owners[row] != ignored]

    def _ranked(
        self, point: Points, rows: list[int], ignored: int | None
    ) -> tuple[list[float], list[int], float]:
        """The scores and best rows of the leading people by real views, and the cohort's shift.

        A person with several templates scores by their mean where that is better than the best one.
        """
        index, calibration = self._index, self.tuning.calibration
        vectors, classes = index.at(rows)
        deviations = calibration.deviations(point, calibration.points(vectors, classes))[0]
        best: dict[int, int] = {}
        for place in np.argsort(-deviations, kind="stable").tolist():
            best.setdefault(index.owners[rows[place]], place)
        leaders = dict(islice(best.items(), CANDIDATES))
        for person, place in leaders.items():
            if len(own := index.rows_of(person)) > 1:
                mean = unit_length(index.at(own)[0].sum(axis=0, keepdims=True))
                of_mean = calibration.deviations(point, calibration.points(mean, classes[[place]]))
                deviations[place] = max(deviations[place], of_mean.item())
        places = sorted(leaders.values(), key=lambda place: -deviations[place])
        shift = self._cohort.shift(point, index.owners[rows[places[0]]], ignored)
        scores = calibration.scores(
            floats(deviations[places] - shift), pair_kinds(point.classes, classes[places])
        )
        return scores.tolist(), [rows[place] for place in places], shift

    def _with_views(self, candidate: Candidate, row: int, probe: _Probe) -> Candidate:
        """The candidate rescored by Pose-TTA on their best template."""
        template = candidate.template_look
        pairs = self._tta.compare([(look, template) for look in probe.looks], self.tuning.ptfrm)
        if not any(pair.turn for pair in pairs):
            return candidate
        best = unit_length(probe.weights @ floats([pair.template_vector for pair in pairs]))
        others = [other for other in self._index.rows_of(candidate.person.number) if other != row]
        choices = (
            [best, unit_length(best + self._index.at(others)[0].sum(axis=0))] if others else [best]
        )
        scores = self.tuning.scores(
            self._fused([pair.look_vector for pair in pairs], probe.weights, probe.looks[0]),
            self.tuning.points(floats(choices), [template.pose] * len(choices)),
            probe.shift,
        )
        return replace(candidate, score=float(scores.max()), used_views=True)

    def _fused(self, vectors: Floats | list[Floats], weights: Floats, best: Look) -> Points:
        return self.tuning.points(unit_length(weights @ floats(vectors))[None], [best.pose])
