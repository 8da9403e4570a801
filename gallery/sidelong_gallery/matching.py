"""1:N matching: a shortlist from FAISS, rescored by Pose-TTA, against a budget of false names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice, product

import numpy as np

from sidelong_faces.arrays import Floats, floats, unit_length
from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_faces.pose_tta import Comparison, PoseTta, Role
from sidelong_gallery.calibration import Points, pair_kinds
from sidelong_gallery.cohort import Cohort, same_room_shift
from sidelong_gallery.index import TemplateIndex
from sidelong_gallery.store import Person, Revision, Store
from sidelong_gallery.templates import Template, load_template
from sidelong_gallery.tuning import Tuning, load_tuning

CANDIDATES = 5
_SHORTLIST_TEMPLATES, _CONTENDERS = 24, 3
_VIEWS_CAN_MOVE = 0.8
"""Synthetic views seldom change a score by more, so those further behind need none."""
_RUNNER_UP_SHARE = 0.8
_CACHED_TEMPLATES = 2048


@dataclass(frozen=True)
class Candidate:
    """An enrolled person whom a face may be."""

    person: Person
    score: float
    """5 means that one stranger in 10^5 would be as alike."""
    template: str
    """The label of their best template."""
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
        if self.shortfall > 0:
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

    def __init__(self, store: Store, models: Models, tta: PoseTta, false_name_rate: float) -> None:
        self._store = store
        self._models = models
        self._tta = tta
        self._false_name_rate = false_name_rate
        animator = models.studio.animator.name if models.studio else None
        self._template = lru_cache(_CACHED_TEMPLATES)(lambda id: load_template(store, id, animator))
        self._revision: Revision | None = None
        self.tuning: Tuning
        self._index: TemplateIndex
        self.refresh()

    def refresh(self) -> bool:
        """Catch up with the store, and say whether it had changed."""
        with self._store.snapshot():
            before, now = self._revision, self._store.revision()
            if now == before:
                return False
            self._store.check_recogniser(self._models.analyser.recogniser.name)
            if before is None or now.rewrites != before.rewrites:
                self.tuning = load_tuning(self._store, self._models)
                self._index = TemplateIndex(self.tuning.ptfrm)
                self._template.cache_clear()
            elif now.erasures != before.erasures:
                self._index.drop_erased(self._store)
                self._template.cache_clear()
            self._index.read_on(self._store)
        self._revision = now
        self.__dict__.pop("_cohort", None)
        return True

    @property
    def people_count(self) -> int:
        """How many were enrolled at the last refresh."""
        return len(self._index.rows_of)

    def threshold(self, budget_share: float = 1.0) -> float:
        """Each template, and each person's mean template, is one chance of a wrong name."""
        chances = max(1, len(self._index) + self._index.people_with_several)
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
        templates = (self._template_at(row) for row in self._index.rows_of.get(person.id, []))
        return [template.look for template in templates if template]

    def is_enrolled(self, person: Person) -> bool:
        """Whether `person` was in the gallery at the last refresh."""
        return person.id in self._index.rows_of

    @cached_property
    def _cohort(self) -> Cohort:
        return Cohort(self._index, self.tuning.calibration)

    def _template_at(self, row: int) -> Template | None:
        return self._template(self._index.template_ids[row])

    def _match(
        self,
        looks: Sequence[Look],
        merits: Sequence[float],
        threshold: float,
        floor: float,
        ignored: Person | None,
    ) -> Match:
        """Only the leaders are rescored with views, and only if they reach `floor`."""
        weights, ignored_id = floats(merits), ignored.id if ignored else None
        point = self._fused(self.tuning.vectors(looks), weights, looks[0])
        rows = self._shortlist(point, ignored_id)
        if not rows:
            return Match([], threshold)
        scores, rows, shift = self._ranked(point, rows, ignored_id)
        probe, candidates = _Probe(looks, weights, shift), []
        for place, (score, row) in enumerate(zip(scores, rows, strict=True)):
            if template := self._template_at(row):  # Unless it was erased since the last refresh.
                is_source = self._tta.roles(looks[0], template.look).source is looks[0]
                role: Role = "source" if is_source else "driving"
                candidate = Candidate(template.person, score, template.label, role, template.look)
                contends = place < _CONTENDERS and score >= max(floor, scores[0] - _VIEWS_CAN_MOVE)
                candidates.append(
                    self._with_views(candidate, row, probe) if contends else candidate
                )
        return Match(sorted(candidates, key=lambda candidate: -candidate.score), threshold)

    def _shortlist(self, point: Points, ignored_id: str | None) -> list[int]:
        rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES)
        # One person's many templates must not hide the runner-up.
        crowd = len(self._index.rows_of[self._index.person_ids[rows[0]]]) if rows else 0
        if crowd > _SHORTLIST_TEMPLATES // 2:
            rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES + crowd)
        return [row for row in rows if self._index.person_ids[row] != ignored_id]

    def _ranked(
        self, point: Points, rows: list[int], ignored_id: str | None
    ) -> tuple[list[float], list[int], float]:
        """The scores and best rows of the leading people by real views, and the cohort's shift.

        A person with several templates scores by their mean where that is better than the best one.
        """
        index, calibration = self._index, self.tuning.calibration
        vectors, classes = index.at(rows)
        deviations = calibration.deviations(point, calibration.points(vectors, classes))[0]
        best: dict[str, int] = {}
        for place in np.argsort(-deviations, kind="stable").tolist():
            best.setdefault(index.person_ids[rows[place]], place)
        leaders = dict(islice(best.items(), CANDIDATES))
        for person_id, place in leaders.items():
            if len(index.rows_of[person_id]) > 1:
                mean = unit_length(index.at(index.rows_of[person_id])[0].sum(axis=0, keepdims=True))
                of_mean = calibration.deviations(point, calibration.points(mean, classes[[place]]))
                deviations[place] = max(deviations[place], of_mean.item())
        places = sorted(leaders.values(), key=lambda place: -deviations[place])
        shift = self._cohort.shift(point, index.person_ids[rows[places[0]]], ignored_id)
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
        others = [other for other in self._index.rows_of[candidate.person.id] if other != row]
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
