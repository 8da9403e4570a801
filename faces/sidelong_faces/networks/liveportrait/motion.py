"""A head's pose, expression and implicit keypoints, read by a ConvNeXt V2."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn

KEYPOINTS = 21
_WIDTHS, _BLOCKS = (96, 192, 384, 768), (3, 3, 9, 3)
_EPSILON = 1e-6
_ANGLE_BINS, _DEGREES_PER_BIN, _FIRST_BIN_DEGREES = 66, 3, -97.5


class Motion(NamedTuple):
    """A batch of readings, in float32."""

    degrees: Tensor
    """(B, 3): pitch, yaw and roll, in LivePortrait's own signs."""
    canonical: Tensor
    expression: Tensor
    scale: Tensor
    translation: Tensor

    def keypoints(self, degrees: Tensor) -> Tensor:
        """(B, 21, 3): this head with its own expression and place, at other angles."""
        turned = self.canonical @ rotation(degrees) + self.expression
        shift = nn.functional.pad(self.translation[:, :2], (0, 1))
        return self.scale[:, None] * turned + shift[:, None]


def rotation(degrees: Tensor) -> Tensor:
    """(B, 3, 3) matrices that multiply rows of keypoints from the right."""
    cosines, sines = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    matrices = torch.eye(3, device=degrees.device).repeat(3, len(degrees), 1, 1)
    for axis, (first, second) in enumerate([(1, 2), (2, 0), (0, 1)]):
        matrices[axis, :, first, first] = matrices[axis, :, second, second] = cosines[:, axis]
        matrices[axis, :, second, first] = sines[:, axis]
        matrices[axis, :, first, second] = -sines[:, axis]
    return (matrices[2] @ matrices[1] @ matrices[0]).mT


class _ChannelNorm(nn.LayerNorm):
    def __init__(self, width: int) -> None:
        super().__init__(width, _EPSILON)

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002 - The base class's name.
        return super().forward(input.movedim(1, -1)).movedim(-1, 1)


class _ResponseNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gamma, self.beta = (nn.Parameter(torch.zeros(1, 1, 1, width)) for _ in range(2))

    def forward(self, features: Tensor) -> Tensor:
        strengths: Tensor = torch.linalg.vector_norm(features.float(), dim=(1, 2), keepdim=True)
        relative = strengths / (strengths.mean(dim=3, keepdim=True) + _EPSILON)
        return features * (1 + self.gamma * relative) + self.beta


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.dwconv = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.pwconv1 = nn.Linear(width, 4 * width)
        self.grn = _ResponseNorm(4 * width)
        self.pwconv2 = nn.Linear(4 * width, width)

    def forward(self, features: Tensor) -> Tensor:
        widened = self.pwconv1(self.norm(self.dwconv(features).movedim(1, -1)))
        change: Tensor = self.pwconv2(self.grn(nn.functional.gelu(widened)))
        return features + change.movedim(-1, 1)


class _Detector(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        stem = nn.Sequential(nn.Conv2d(3, _WIDTHS[0], 4, 4), _ChannelNorm(_WIDTHS[0]))
        halvings = (
            nn.Sequential(_ChannelNorm(a), nn.Conv2d(a, b, 2, 2)) for a, b in pairwise(_WIDTHS)
        )
        self.downsample_layers = nn.ModuleList([stem, *halvings])
        self.stages = nn.ModuleList(
            nn.Sequential(*(_Block(width) for _ in range(blocks)))
            for width, blocks in zip(_WIDTHS, _BLOCKS, strict=True)
        )
        width = _WIDTHS[-1]
        self.norm = nn.LayerNorm(width, _EPSILON)
        self.fc_pitch, self.fc_yaw, self.fc_roll = (nn.Linear(width, _ANGLE_BINS) for _ in range(3))
        self.fc_kp, self.fc_exp = (nn.Linear(width, 3 * KEYPOINTS) for _ in range(2))
        self.fc_scale, self.fc_t = nn.Linear(width, 1), nn.Linear(width, 3)

    def forward(self, features: Tensor) -> Motion:
        for halving, stage in zip(self.downsample_layers, self.stages, strict=True):
            features = stage(halving(features))
        summary = self.norm(features.mean(dim=(2, 3)))
        logits = torch.stack(
            [head(summary) for head in (self.fc_pitch, self.fc_yaw, self.fc_roll)], 1
        )
        bins = (
            logits.float().softmax(dim=2) * torch.arange(_ANGLE_BINS, device=logits.device)
        ).sum(dim=2)
        canonical, expression, scale, translation = (
            head(summary).float() for head in (self.fc_kp, self.fc_exp, self.fc_scale, self.fc_t)
        )
        return Motion(
            _DEGREES_PER_BIN * bins + _FIRST_BIN_DEGREES,
            canonical.unflatten(1, (KEYPOINTS, 3)),
            expression.unflatten(1, (KEYPOINTS, 3)),
            scale,
            translation,
        )


class MotionExtractor(nn.Module):
    """Takes (B, 3, 256, 256) RGB in 0..1."""

    def __init__(self) -> None:
        super().__init__()
        self.detector = _Detector()

    def forward(self, images: Tensor) -> Motion:
        motion: Motion = self.detector(images)
        return motion
