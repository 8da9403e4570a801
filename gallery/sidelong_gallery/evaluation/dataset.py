"""What every data set is turned into."""

from dataclasses import dataclass, field
from pathlib import Path

FOLDS = 10
HALVES = (0, 1)


@dataclass(frozen=True)
class Photo:
    """A picture of one person."""

    source: Path | bytes
    """A file, or the bytes of a crop that is aligned already."""
    person: str
    half: int
    """The halves share no person, so what is fitted on one can be scored on the other."""


@dataclass(frozen=True)
class Pair:
    """Two sets of photos, by their places in the data set. Most protocols have one in each."""

    first: tuple[int, ...]
    second: tuple[int, ...]
    same: bool
    fold: int


@dataclass(frozen=True)
class Dataset:
    """Photos, and the protocols that can be run on them."""

    name: str
    photos: list[Photo]
    pair_protocols: dict[str, list[Pair]] = field(default_factory=dict)
    galleries: list[list[int]] = field(default_factory=list)
    """For 1:N, each a choice of one photo a person."""
    probes: list[int] = field(default_factory=list)


def half_of(fold: int) -> int:
    """The first five folds are one half."""
    return fold * len(HALVES) // FOLDS
