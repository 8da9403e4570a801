"""Recognisers: aligned crops in, embeddings out."""

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sidelong_faces.arrays import Floats
from sidelong_faces.cuts import Batch, with_mirror_images
from sidelong_faces.geometry import ALIGNED_SIDE
from sidelong_faces.model_files import SFACE, sha256_of
from sidelong_faces.runtime import Blueprint, Network, Runtime

if TYPE_CHECKING:
    from torch import nn

    from sidelong_faces.networks.backbone import Backbone

LastLayers = Mapping[str, bytes]
"""Retrained last layers as safetensors files, by the name of the published recogniser."""


@dataclass(frozen=True)
class Recogniser:
    """A network and the name of its space. Embeddings under two names must never be compared."""

    name: str
    dimensions: int
    network: Network
    build: Callable[[], Backbone] | None = None
    """Makes its torch module, for training. An ONNX recogniser has none."""

    @property
    def published_name(self) -> str:
        """Its name before any retraining."""
        return self.name.partition("+")[0]

    def embed(self, crops: Batch) -> Floats:
        """(N, 2, D): the embeddings of aligned crops and of their mirror images."""
        outputs = self.network(with_mirror_images(crops))
        return outputs.reshape(2, len(crops), -1).transpose(1, 0, 2).copy()


def load_recogniser(weights: Path, runtime: Runtime, last_layers: LastLayers) -> Recogniser:
    """SFace, another ONNX model or an AdaFace checkpoint. It is named by its content."""
    digest = sha256_of(weights)
    is_sface = digest == SFACE.sha256
    if weights.suffix.lower() == ".onnx" and not is_sface:
        from sidelong_faces.runtime.onnx_recogniser import OnnxNetwork

        network = OnnxNetwork(weights, runtime.torch_device)
        blank = np.zeros((1, ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8)
        return Recogniser(f"onnx-{digest[:12]}", network(blank).shape[1], network)

    name, dimensions = ("sface-2021dec", 128) if is_sface else (f"adaface-{digest[:12]}", 512)
    retrained = last_layers.get(name)
    variant = f"+{hashlib.sha256(retrained).hexdigest()[:12]}" if retrained else ""

    def build() -> Backbone:
        from safetensors.torch import load

        from sidelong_faces.networks.adaface import AdaFace
        from sidelong_faces.networks.sface import SFace

        module = (SFace if is_sface else AdaFace).from_file(weights)
        if retrained:
            module.last_layers().load_state_dict(load(retrained))
        return module

    def build_in_8_bits() -> nn.Module:
        from sidelong_faces.networks.quantisation import quantised

        return quantised(build())

    blueprint = Blueprint(
        weights, build, ALIGNED_SIDE, build_in_8_bits if is_sface else None, variant=variant
    )
    return Recogniser(name + variant, dimensions, runtime.load(blueprint), build)
