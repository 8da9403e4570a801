"""Says what pixels a network is to see, so that its runtime can fetch them on its own device."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from sidelong_faces.arrays import Floats, Pixels


class Cut(Protocol):
    """A crop that has not been made yet."""

    @property
    def picture(self) -> object:
        """What it is a crop of."""

    @property
    def transform(self) -> Floats:
        """(2, 3), from the picture to the crop."""

    @property
    def shown(self) -> Floats | None:
        """How much of each column to keep, from 0 to 1; or None for all."""

    def draw(self, canvas: Pixels) -> None:
        """Make it on the CPU, on a black canvas."""


class Planar:
    """A picture in YUV 4:2:0, which a GPU can take as it is."""

    planes: list[Pixels]
    """Brightness, then the two colour planes at half its size."""
    to_rgb: Floats
    """(3, 4), from (Y, U, V, 1)."""


@dataclass(frozen=True)
class Cuts:
    """A batch of crops. `np.asarray` makes it on the CPU."""

    cuts: Sequence[Cut]
    shape: tuple[int, int]
    """Height and width."""
    mirrored_too: bool = False
    """Whether their mirror images follow them."""

    def __len__(self) -> int:
        return len(self.cuts) * (1 + self.mirrored_too)

    def __array__(self, dtype: object = None, copy: object = None) -> Pixels:
        batch, count = np.zeros((len(self), *self.shape, 3), np.uint8), len(self.cuts)
        for cut, canvas in zip(self.cuts, batch, strict=False):
            cut.draw(canvas)
        if self.mirrored_too:
            for channel in range(3):  # Copying three bytes at a time is several times slower.
                batch[count:, ..., channel] = batch[:count, :, ::-1, channel]
        return batch


Batch = Pixels | Cuts


def with_mirror_images(batch: Batch) -> Batch:
    """The batch, followed by its mirror images."""
    if isinstance(batch, Cuts):
        return replace(batch, mirrored_too=True)
    return np.concatenate([batch, batch[:, :, ::-1]])
