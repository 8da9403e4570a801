"""1:N matching: a shortlist from FAISS, rescored by Pose-TTA, against a budget of false names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from sidelong_faces.arrays import Floats, floats, unit_length
from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_faces.pose_tta import Comparison, PoseTta, Role
from sidelong_gallery.calibration import Points
from sidelong_gallery.cohort import SAME_ROOM_SHIFT, Cohort
from sidelong_gallery.index import TemplateIndex
from sidelong_gallery.store import Person, Revision, Store
from sidelong_gallery.templates import Template, load_template
from sidelong_gallery.tuning import Tuning, load_tuning

_SHORTLIST_TEMPLATES = 32
_CANDIDATES, _CONTENDERS = 5, 3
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
    used_views: bool
    template_look: Look = field(repr=False, compare=False)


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
    """The looks of one face, best first, and their weighted mean."""

    looks: Sequence[Look]
    weights: Floats
    point: Points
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

    def threshold(self, budget_share: float = 1.0) -> float:
        """Each template, and each person's mean template, is one chance of a wrong name."""
        chances = max(1, len(self._index) + self._index.people_with_several)
        return math.log10(chances / (self._false_name_rate * budget_share))

    def match(self, look: Look, budget_share: float = 1.0, *, with_views: bool = True) -> Match:
        """Match a photo's face, which may use `budget_share` of the false-name rate."""
        return self._match(
            [look], [1.0], self.threshold(budget_share), -math.inf if with_views else math.inf
        )

    def match_track(
        self, looks: Sequence[Look], merits: Sequence[float], budget_share: float
    ) -> Match:
        """Match several looks of one face, the best first. No view is spent on a hopeless case."""
        threshold = self.threshold(budget_share)
        return self._match(looks, merits, threshold, threshold - _VIEWS_CAN_MOVE)

    def verify(self, first: Look, second: Look) -> Verdict:
        """Compare two photos, as if the second were the only one enrolled."""
        [comparison] = self._tta.compare([(first, second)], self.tuning.ptfrm)
        score = self.tuning.scores(
            self.tuning.points(comparison.look_vector[None], [first.pose]),
            self.tuning.points(comparison.template_vector[None], [second.pose]),
            SAME_ROOM_SHIFT,
        )
        return Verdict(score.item(), -math.log10(self._false_name_rate), comparison)

    def likeness(self, look: Look, others: Sequence[Look]) -> float:
        """The best score of `look` against `others`, by real views; 0 if there are none."""
        if not others:
            return 0.0
        return float(
            self.tuning.scores(
                self.tuning.real_points([look]), self.tuning.real_points(others)
            ).max()
        )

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
        self, looks: Sequence[Look], merits: Sequence[float], threshold: float, floor: float
    ) -> Match:
        """Only the leaders are rescored, and of those only the ones that reach `floor`."""
        if not self._index:
            return Match([], threshold)
        weights = floats(merits)
        point = self._fused(self.tuning.real_points(looks).vectors, weights, looks[0])
        best_rows = self._shortlist(point)
        probe = _Probe(
            looks, weights, point, self._cohort.shift(point, self._index.person_ids[best_rows[0]])
        )
        found = [
            (row, candidate) for row in best_rows if (candidate := self._candidate(probe, row))
        ]
        found.sort(key=lambda pair: -pair[1].score)
        candidates = [
            self._candidate(probe, row, with_views=True) or candidate
            if place < _CONTENDERS
            and candidate.score >= max(floor, found[0][1].score - _VIEWS_CAN_MOVE)
            else candidate
            for place, (row, candidate) in enumerate(found)
        ]
        return Match(sorted(candidates, key=lambda candidate: -candidate.score), threshold)

    def _shortlist(self, point: Points) -> list[int]:
        """The best row of each of the leading people, best first."""
        rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES)
        # One person's many templates must not hide the runner-up.
        crowd = len(self._index.rows_of[self._index.person_ids[rows[0]]])
        if crowd > _SHORTLIST_TEMPLATES // 2:
            rows = self._index.nearest(point.vectors[0], _SHORTLIST_TEMPLATES + crowd)
        calibration = self.tuning.calibration
        deviations = calibration.deviations(point, calibration.points(*self._index.at(rows)))[0]
        best: dict[str, int] = {}
        for place in np.argsort(-deviations, kind="stable").tolist():
            best.setdefault(self._index.person_ids[rows[place]], rows[place])
        return list(best.values())[:_CANDIDATES]

    def _candidate(self, probe: _Probe, row: int, *, with_views: bool = False) -> Candidate | None:
        """The owner of `row`, scored by that template or by the mean of all theirs if that is better."""
        template = self._template_at(row)
        if template is None:  # Erased since the last refresh.
            return None
        rows = self._index.rows_of[template.person.id]
        vectors, place = self._index.at(rows)[0], rows.index(row)
        point, used_views = probe.point, False
        if with_views:
            pairs = self._tta.compare(
                [(look, template.look) for look in probe.looks], self.tuning.ptfrm
            )
            point = self._fused(
                floats([pair.look_vector for pair in pairs]), probe.weights, probe.looks[0]
            )
            vectors[place] = unit_length(
                probe.weights @ floats([pair.template_vector for pair in pairs])
            )
            used_views = any(pair.turn for pair in pairs)
        choices = np.stack([vectors[place], unit_length(vectors.sum(axis=0))])
        scores = self.tuning.scores(
            point, self.tuning.points(choices, [template.look.pose] * 2), probe.shift
        )
        is_source = self._tta.roles(probe.looks[0], template.look).source is probe.looks[0]
        role: Role = "source" if is_source else "driving"
        return Candidate(
            template.person, float(scores.max()), template.label, role, used_views, template.look
        )

    def _fused(self, vectors: Floats, weights: Floats, best: Look) -> Points:
        return self.tuning.points(unit_length(weights @ vectors)[None], [best.pose])
