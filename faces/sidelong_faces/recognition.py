"""Recognisers: aligned crops in, embeddings out."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from sidelong_faces.geometry import ALIGNED_SIDE
from sidelong_faces.runtime import Blueprint, Network, Runtime

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True)
class Recogniser:
    """A network and the name of its space. Embeddings under two names must never be compared."""

    name: str
    dimensions: int
    network: Network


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
