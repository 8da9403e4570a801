"""Measures what strangers score."""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from sidelong_faces.arrays import Floats, Integers, floats
from sidelong_faces.pose import POSE_CLASSES
from sidelong_faces.ptfrm import Ptfrm
from sidelong_gallery.calibration import Calibration, pair_kinds
from sidelong_gallery.errors import DataError
from sidelong_gallery.fitting.samples import Samples

FEWEST_PEOPLE = 50
_FOLDS = 2
_MOST_PHOTOS_PER_FOLD = 4000
_PHOTOS_WORTH_OF_PRIOR, _PHOTOS_WORTH_OF_SPHERE = 120, 25
_FREEDOMS = np.geomspace(400, 5, 60)
_TAIL_SHARES = (1e-2, 1e-3, 1e-4, 1e-5)
_FEWEST_IN_TAIL = 20
_FEWEST_PAIRS = 500
_UNCHANGED_TAILS = floats([[0, 1, 1]] * 3)


def fit_calibration(
    samples: Samples, ptfrm: Ptfrm, prior: Calibration | None = None
) -> Calibration:
    """Where photos of a pose are few, it leans on `prior`, or else on the photos of other poses."""
    people = samples.people_count
    if people < FEWEST_PEOPLE:
        raise DataError(
            f"calibration needs usable photos of {FEWEST_PEOPLE} people, and found {people}"
        )
    vectors, folds = ptfrm.vectors(samples.embeddings, samples.angles), samples.folds(_FOLDS)

    # Tails are measured on people whom the moments have not seen, as strangers will be.
    deviations, kinds = [], []
    for fold in range(_FOLDS):
        moments = _moments(vectors[folds != fold], samples[folds != fold], prior)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(folds == fold))[
            :_MOST_PHOTOS_PER_FOLD
        ]
        points = moments.points(vectors[rows], samples.classes[rows])
        strangers = samples.people[rows, None] < samples.people[rows]
        deviations.append(moments.deviations(points, points)[strangers])
        kinds.append(pair_kinds(points.classes[:, None], points.classes)[strangers])
    tails = _tails(np.concatenate(deviations), np.concatenate(kinds), prior)
    return replace(_moments(vectors, samples, prior), tails=tails)


def _moments(vectors: Floats, samples: Samples, prior: Calibration | None) -> Calibration:
    dimensions = vectors.shape[1]
    sphere = np.zeros(dimensions, np.float32), floats(np.eye(dimensions) / dimensions)
    pooled = _blended(vectors, samples.people, sphere, _PHOTOS_WORTH_OF_SPHERE * dimensions / 128)
    moments = [
        _blended(
            vectors[samples.classes == index],
            samples.people[samples.classes == index],
            (prior.means[index], prior.covariances[index]) if prior else pooled,
            _PHOTOS_WORTH_OF_PRIOR,
        )
        for index in range(POSE_CLASSES)
    ]
    means, covariances = zip(*moments, strict=True)
    return Calibration(floats(means), floats(covariances), _UNCHANGED_TAILS)


def _blended(
    vectors: Floats, people: Integers, prior: tuple[Floats, Floats], prior_worth: float
) -> tuple[Floats, Floats]:
    """A mean and a covariance. A mere few people are ignored, lest their faces be read back."""
    _, owner, counts = np.unique(people, return_inverse=True, return_counts=True)
    if len(counts) < FEWEST_PEOPLE // (2 * _FOLDS):
        return prior
    weights = 1 / counts[owner]  # Each person counts once.
    worth = np.sqrt(len(counts) * len(people))
    share = worth / (worth + prior_worth)
    own = np.average(vectors, axis=0, weights=weights), np.cov(vectors.T, aweights=weights)
    mean, covariance = (
        floats(share * new + (1 - share) * old) for new, old in zip(own, prior, strict=True)
    )
    return mean, covariance


def _tails(deviations: Floats, kinds: Integers, prior: Calibration | None) -> Floats:
    pooled = _tail(deviations)
    return floats(
        [
            _tail(deviations[kinds == kind])
            if np.count_nonzero(kinds == kind) >= _FEWEST_PAIRS
            else [*pooled[:2], min(pooled[2], prior.tails[kind, 2] if prior else _FREEDOMS[-1] * 4)]
            for kind in range(3)
        ]
    )


def _tail(deviations: Floats) -> list[float]:
    """The lightest t-distribution that is surely no lighter than the data, as far as they go."""
    centre, scale = float(deviations.mean()), float(deviations.std())
    standard = np.sort((deviations - centre) / scale)
    shares = np.array(
        [s for s in _TAIL_SHARES if s * len(standard) >= _FEWEST_IN_TAIL] or _TAIL_SHARES[:1]
    )
    for freedom in _FREEDOMS:
        beyond = len(standard) - np.searchsorted(standard, -stdtrit(freedom, shares))
        if np.all(beyond + 2 * np.sqrt(beyond + 1) <= shares * len(standard)):
            break
    return [centre, scale, float(freedom)]
