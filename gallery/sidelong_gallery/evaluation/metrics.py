"""Rates with their uncertainty. Each is the mean of trials that either succeed or fail."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from sidelong_gallery.evaluation.trials import PairTrial, SearchTrial

Flags = NDArray[np.bool_]
_Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    """A percentage and its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Whether each trial succeeded, whose it was, and at what yaw."""

    hits: Flags
    people: NDArray[np.str_]
    yaws_degrees: NDArray[np.float64]

    def rate(self) -> Estimate:
        """The wider of two intervals: a person's trials are alike, and rare is not normal."""
        by_person, exact = (
            _clustered(self.hits, self.people),
            binomial(int(self.hits.sum()), len(self.hits)),
        )
        low, high = min(by_person.low, exact.low), max(by_person.high, exact.high)
        return Estimate(exact.value, max(low, 0.0), min(high, 100.0))

    def gain_over(self, other: Outcomes) -> Estimate:
        """The paired difference from the same trials under another method."""
        return _clustered(self.hits.astype(float) - other.hits, self.people)


def binomial(count: int, trials: int) -> Estimate:
    """With Clopper and Pearson's interval."""
    low = betaincinv(count, trials - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, trials - count, 0.975) if count < trials else 1.0
    return Estimate(100 * count / max(trials, 1), 100 * float(low), 100 * float(high))


def pair_outcomes(trials: Sequence[PairTrial]) -> dict[str, Outcomes]:
    """Ten-fold accuracy, and the share of matched pairs that pass where 1% of the others do."""
    people, same, folds, yaws, scores = map(np.array, zip(*trials, strict=True))
    right = np.zeros(len(same), bool)
    for fold in np.unique(folds):
        held = folds == fold
        right[held] = (scores[held] > best_threshold(scores[~held], same[~held])) == same[held]
    passed = scores[same] > np.quantile(scores[~same], 0.99)
    return {
        "accuracy": Outcomes(right, people, yaws),
        "TAR at 1%": Outcomes(passed, people[same], yaws[same]),
    }


def best_threshold(scores: NDArray[np.float64], same: Flags) -> float:
    """The threshold that gets the most pairs right, midway between two scores."""
    values = np.unique(scores)
    thresholds = np.concatenate([values[:1] - 1, (values[1:] + values[:-1]) / 2, values[-1:] + 1])
    rejected = [np.searchsorted(np.sort(scores[side]), thresholds) for side in (~same, same)]
    return float(thresholds[np.argmax(rejected[0] - rejected[1])])


def search_outcomes(trials: Sequence[SearchTrial]) -> dict[str, Outcomes]:
    """TPIR's threshold is set for each gallery, to name 1% of the probes as strangers."""
    column = dict(zip(SearchTrial._fields, map(np.array, zip(*trials, strict=True)), strict=True))
    first, above = column["rank"] == 1, np.zeros(len(trials), bool)
    for gallery in np.unique(column["gallery"]):
        rows = column["gallery"] == gallery
        above[rows] = column["score"][rows] > np.quantile(column["score_as_stranger"][rows], 0.99)
    hits = {
        "rank-1": first,
        "TPIR at 1%": first & above,
        "named": column["named_rightly"],
        "misnamed": column["named_wrongly"],
        "strangers named": column["named_as_stranger"],
    }
    return {
        name: Outcomes(flags, column["person"], column["yaw_degrees"])
        for name, flags in hits.items()
    }


def _clustered(values: ArrayLike, people: NDArray[np.str_]) -> Estimate:
    numbers = np.asarray(values, float)
    totals = np.bincount(np.unique(people, return_inverse=True)[1], numbers - numbers.mean())
    mean, margin = float(numbers.mean()), _Z_95 * float(np.linalg.norm(totals)) / len(numbers)
    return Estimate(100 * mean, 100 * (mean - margin), 100 * (mean + margin))
