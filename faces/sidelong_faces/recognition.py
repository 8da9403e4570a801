"""Recognisers: aligned crops in, embeddings out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sidelong_faces.arrays import Floats, Pixels
from sidelong_faces.geometry import ALIGNED_SIDE
from sidelong_faces.pictures import mirrored
from sidelong_faces.runtime import Blueprint, Network, Runtime

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Recogniser:
    """A network and the name of its space. Embeddings under two names must never be compared."""

    name: str
    dimensions: int
    network: Network

    def embed(self, crops: Pixels) -> Floats:
        """(N, 2, D): the embeddings of aligned crops and of their mirror images."""
        both = np.stack([crops, mirrored(crops)], axis=1)
        return self.network(both.reshape(-1, *crops.shape[1:])).reshape(len(crops), 2, -1)


def load_sface(weights: Path, runtime: Runtime) -> Recogniser:
    """SFace, in 8-bit arithmetic on a CPU."""

    def build() -> "nn.Module":
        from sidelong_faces.networks.sface import SFace

        return SFace.from_file(weights)

    def build_for_cpu() -> "nn.Module":
        from sidelong_faces.networks.quantisation import quantised
        from sidelong_faces.networks.sface import SFace

        return quantised(SFace.from_file(weights))

    blueprint = Blueprint(weights, build, ALIGNED_SIDE, build_for_cpu)
    return Recogniser("sface-2021dec", 128, runtime.load(blueprint))
