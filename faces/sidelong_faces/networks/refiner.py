"""Sidelong's own network for precise landmarks and head pose: YuNet's trunk with new heads."""

from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from sidelong_faces.networks.yunet import YuNet

_STRIDE = 8
_DEGREES_PER_UNIT = 45


class RefinerNetwork(nn.Module):
    """Takes (B, 96, 96, 3) RGB bytes and gives (B, 14).

    The first ten values are the landmarks in the crop's pixels; then come yaw, pitch and roll in
    degrees; and last the mean level of the middle of the crop, which then need not leave a GPU.
    """

    def __init__(self, trunk: YuNet) -> None:
        super().__init__()
        del trunk.heads
        self.trunk = trunk
        self.votes = nn.Sequential(
            nn.Conv2d(64, 48, 3, padding=1, bias=False),
            nn.BatchNorm2d(48),
            nn.ReLU(),
            nn.Conv2d(48, 15, 3, padding=1),
        )
        self.angles = nn.Sequential(
            nn.Conv2d(64, 64, 3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(64),
            nn.ReLU(),
            nn.Flatten(),
            nn.Dropout(0.1),
            nn.Linear(64 * 3 * 3, 3),
        )
        rows, columns = torch.meshgrid(torch.arange(12.0), torch.arange(12.0), indexing="ij")
        self.cells: Tensor
        self.register_buffer(
            "cells", torch.stack([columns, rows]).flatten(1) + 0.5, persistent=False
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load weights made by the training recipe."""
        network = cls(YuNet())
        network.load_state_dict(load_file(path))
        return network.eval()

    def forward(self, crops_rgb: Tensor) -> Tensor:
        fine, middle, _ = self.trunk.pyramid(crops_rgb)
        # Every cell votes on where each landmark is, with a confidence.
        votes = self.votes(fine).reshape(-1, 5, 3, 12 * 12)
        confidence = votes[:, :, :1].softmax(dim=3)
        landmarks = (confidence * (self.cells + votes[:, :, 1:])).sum(dim=3) * _STRIDE
        level = crops_rgb[:, 28:68, 28:68].float().flatten(1).mean(dim=1, keepdim=True)
        return torch.cat(
            [landmarks.flatten(1), self.angles(middle) * _DEGREES_PER_UNIT, level], dim=1
        )
