"""YuNet (Wu, Peng and Yu, 2023), the face detector that OpenCV Zoo publishes."""

from pathlib import Path
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from sidelong_faces.networks.onnx_weights import load_in_order, weighted_leaves

_WIDTH = 64
_HEAD_WIDTHS = {"class": 1, "box": 4, "object": 1, "landmarks": 10}


def _separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 1), nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs)
    )


def _unit(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(_separable(inputs, outputs), nn.ReLU())


def _pooled_stage() -> nn.Sequential:
    return nn.Sequential(nn.MaxPool2d(2), _unit(_WIDTH, _WIDTH), _unit(_WIDTH, _WIDTH))


class YuNet(nn.Module):
    """Takes (B, H, W, 3) RGB bytes, H and W multiples of 32, and gives (B, cells, 15).

    The cells are those of strides 8, 16 and 32 in turn, row by row. Each holds a score, four
    box values and ten landmark values, all still relative to the cell.
    """

    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(
            nn.Conv2d(3, 16, 3, stride=2, padding=1),
            nn.ReLU(),
            _unit(16, 16),
            nn.MaxPool2d(2),
            _unit(16, 16),
            _unit(16, 32),
            _unit(32, 32),
            _unit(32, _WIDTH),
        )
        self.stages = nn.ModuleList(
            [nn.Sequential(stem, _pooled_stage()), _pooled_stage(), _pooled_stage()]
        )
        self.coarse_to_fine = nn.ModuleList(_unit(_WIDTH, _WIDTH) for _ in self.stages)
        self.heads = nn.ModuleList(
            _separable(_WIDTH, width) for width in _HEAD_WIDTHS.values() for _ in self.stages
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load `face_detection_yunet_2023mar*.onnx`."""
        network = cls()
        layers = weighted_leaves(network)
        load_in_order(layers, path)
        first = layers[0].get_parameter("weight")
        first.data = first.data.flip(1)  # The published weights expect BGR.
        return network.eval()

    def pyramid(self, images_rgb: Tensor) -> list[Tensor]:
        """The feature maps of strides 8, 16 and 32."""
        features = images_rgb.permute(0, 3, 1, 2).float()
        levels = []
        for stage in self.stages:
            features = stage(features)
            levels.append(features)
        merged: list[Tensor] = []
        for level, unit in zip(reversed(levels), self.coarse_to_fine, strict=True):
            above = functional.interpolate(merged[0], scale_factor=2.0) if merged else 0
            merged.insert(0, unit(level + above))
        return merged

    def forward(self, images_rgb: Tensor) -> Tensor:
        levels = self.pyramid(images_rgb)
        cells = []
        for index, level in enumerate(levels):
            heads = list(self.heads)[index :: len(levels)]
            face, box, present, landmarks = (head(level) for head in heads)
            score = (face.sigmoid() * present.sigmoid()).sqrt()
            cells.append(torch.cat([score, box, landmarks], dim=1).flatten(2))
        return torch.cat(cells, dim=2).transpose(1, 2)
