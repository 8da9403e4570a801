"""Turns cosines into scores that mean the same for every face and pose.

Some faces resemble everyone, and profiles resemble each other. So a cosine is first measured
against what strangers in that pose class would get, from both sides of the pair, in standard
deviations. Those follow a t-distribution closely, which gives the score: a score of 5 means that
one stranger in 10^5 is as alike.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
from safetensors.numpy import load, save
from scipy.special import ndtri, stdtr

from sidelong_faces.arrays import Floats, Integers, floats
from sidelong_faces.pose import POSE_CLASSES

FIRST_TURNED_CLASS = 2
# AdaFace's makers accept a pair at 0.3. To be strict, one stranger in 100 is supposed to reach it.
_PUBLISHED_COSINE, _ASSUMED_SPREAD, _RATE_AT_PUBLISHED_COSINE = 0.3, 0.055, 0.01
_NEARLY_NORMAL = 1000.0


@dataclass(frozen=True, eq=False)
class Points:
    """Unit vectors (N, D), with the cosines that strangers of each pose class get against them."""

    vectors: Floats
    classes: Integers
    stranger_means: Floats
    stranger_spreads: Floats


@dataclass(frozen=True, eq=False)
class Calibration:
    """Summary statistics of a population. No one person's embedding can be read from them."""

    means: Floats
    """(classes, D)."""
    covariances: Floats
    """(classes, D, D)."""
    tails: Floats
    """The centre, scale and degrees of freedom, for pairs with 0, 1 and 2 turned faces: (3, 3)."""

    @classmethod
    def strict(cls, dimensions: int) -> Self:
        """A cautious guess for a recogniser that was never measured."""
        centre = _PUBLISHED_COSINE + ndtri(_RATE_AT_PUBLISHED_COSINE) * _ASSUMED_SPREAD
        return cls(
            floats(np.zeros((POSE_CLASSES, dimensions))),
            floats(np.tile(np.eye(dimensions), (POSE_CLASSES, 1, 1))),
            floats([[centre, _ASSUMED_SPREAD, _NEARLY_NORMAL]] * 3),
        )

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Read what `to_bytes` wrote."""
        return cls(**load(data))

    def to_bytes(self) -> bytes:
        """The contents of a safetensors file."""
        return save({f.name: np.ascontiguousarray(getattr(self, f.name)) for f in fields(self)})

    def points(self, vectors: Floats, classes: Integers) -> Points:
        """Prepare vectors for any number of comparisons."""
        weighted = (vectors @ self._covariances_side_by_side).reshape(
            len(vectors), POSE_CLASSES, -1
        )
        spreads = np.sqrt(np.einsum("ncd,nd->nc", weighted, vectors))
        return Points(vectors, classes, vectors @ self.means.T, np.maximum(spreads, 1e-6))

    def deviations(self, rows: Points, columns: Points) -> Floats:
        """(N, M): how far above strangers each pair lies, in standard deviations."""
        cosines = rows.vectors @ columns.vectors.T
        both = _standardised(cosines, rows, columns) + _standardised(cosines.T, columns, rows).T
        kinds = pair_kinds(rows.classes[:, None], columns.classes)
        return floats((both / 2 - self.tails[kinds, 0]) / self.tails[kinds, 1])

    def scores(self, deviations: Floats, kinds: Integers) -> Floats:
        """Minus the decimal logarithm of the share of strangers who reach these deviations."""
        share = stdtr(self.tails[kinds, 2].astype(np.float64), -deviations.astype(np.float64))
        return floats(-np.log10(np.maximum(share, 1e-99)))

    @cached_property
    def _covariances_side_by_side(self) -> Floats:
        return np.concatenate(self.covariances, axis=1)


def pair_kinds(classes: Integers, other_classes: Integers) -> Integers:
    """How many faces of each pair are turned away."""
    return np.add(
        classes >= FIRST_TURNED_CLASS, other_classes >= FIRST_TURNED_CLASS, dtype=np.int64
    )


def _standardised(cosines: Floats, rows: Points, columns: Points) -> Floats:
    means, spreads = (
        rows.stranger_means[:, columns.classes],
        rows.stranger_spreads[:, columns.classes],
    )
    return floats((cosines - means) / spreads)
