"""Moves the appearance volume from one set of keypoints to another."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sidelong_faces.networks.liveportrait.appearance import CHANNELS, DEPTH
from sidelong_faces.networks.liveportrait.layers import ConvBlock, DownBlock
from sidelong_faces.networks.liveportrait.motion import KEYPOINTS

_FIELDS = KEYPOINTS + 1  # The first is the background, which stays where it is.
_COMPRESSED = 4
_INPUT_WIDTH = _FIELDS * (_COMPRESSED + 1)
_DOWN_WIDTHS = (_INPUT_WIDTH, 64, 128, 256, 512, 1024)
_UP_WIDTHS = ((1024, 512), (1024, 256), (512, 128), (256, 64), (128, 32))
_OUTPUT_WIDTH = _INPUT_WIDTH + 32
_BUMP_VARIANCE = 0.01


def _sample(volume: Tensor, positions: Tensor) -> Tensor:
    """The grid has its ends on cell centres and this does not. The weights were trained so."""
    return functional.grid_sample(volume.float(), positions, align_corners=False)


class _Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.down_blocks = nn.ModuleList(DownBlock(a, b, 3) for a, b in pairwise(_DOWN_WIDTHS))

    def forward(self, features: Tensor) -> list[Tensor]:
        levels = [features]
        for block in self.down_blocks:
            levels.append(block(levels[-1]))
        return levels


class _Decoder(ConvBlock):
    def __init__(self) -> None:
        super().__init__(_OUTPUT_WIDTH, _OUTPUT_WIDTH, 3)
        self.up_blocks = nn.ModuleList(ConvBlock(a, b, 3) for a, b in _UP_WIDTHS)

    def decode(self, levels: list[Tensor]) -> Tensor:
        features = levels.pop()
        for block in self.up_blocks:
            enlarged = functional.interpolate(features, scale_factor=(1, 2, 2))
            features = torch.cat([block(enlarged), levels.pop()], dim=1)
        return self.forward(features)


class _Hourglass(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder, self.decoder = _Encoder(), _Decoder()

    def forward(self, features: Tensor) -> Tensor:
        return self.decoder.decode(self.encoder(features))


class _DenseMotion(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.compress = nn.Conv3d(CHANNELS, _COMPRESSED, 1)
        self.norm = nn.BatchNorm3d(_COMPRESSED)
        self.hourglass = _Hourglass()
        self.mask = nn.Conv3d(_OUTPUT_WIDTH, _FIELDS, 7, padding=3)
        self.occlusion = nn.Conv2d(_OUTPUT_WIDTH * DEPTH, 1, 7, padding=3)

    def forward(self, volume: Tensor, source: Tensor, driving: Tensor) -> tuple[Tensor, Tensor]:
        """Where each cell is read from (B, D, H, W, 3), and how much of each column shows."""
        axes = [torch.linspace(-1, 1, length, device=volume.device) for length in volume.shape[2:]]
        grid = torch.stack(torch.meshgrid(*axes, indexing="ij")[::-1], dim=3)
        fields = grid + functional.pad(source - driving, (0, 0, 1, 0))[:, :, None, None, None]

        def bumps(keypoints: Tensor) -> Tensor:
            squares = (grid - keypoints[:, :, None, None, None]).square().sum(dim=5)
            return functional.pad((-squares / (2 * _BUMP_VARIANCE)).exp(), (0, 0) * 3 + (1, 0))

        # All fields are sampled at once, stacked along the depth.
        moved = _sample(self.norm(self.compress(volume)).relu(), fields.flatten(1, 2))
        moved = torch.unflatten(moved, 2, (_FIELDS, -1)).transpose(1, 2)
        heat = (bumps(driving) - bumps(source))[:, :, None]
        features = self.hourglass(torch.cat([heat, moved], dim=2).flatten(1, 2))
        flow = (self.mask(features).float().softmax(dim=1)[..., None] * fields).sum(dim=1)
        return flow, self.occlusion(features.flatten(1, 2)).sigmoid()


class WarpingNetwork(nn.Module):
    """Takes the volume and two (B, 21, 3) sets of keypoints, and gives (B, 256, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.dense_motion_network = _DenseMotion()
        self.third = ConvBlock(CHANNELS * DEPTH, 256, leak=0.01)
        self.fourth = nn.Conv2d(256, 256, 1)

    def forward(self, volume: Tensor, source: Tensor, driving: Tensor) -> Tensor:
        flow, occlusion = self.dense_motion_network(volume, source, driving)
        features: Tensor = self.fourth(self.third(_sample(volume, flow).flatten(1, 2))) * occlusion
        return features
