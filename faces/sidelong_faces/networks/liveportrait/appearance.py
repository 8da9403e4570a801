"""What a head looks like, as a volume of features."""

from collections import OrderedDict

from torch import Tensor, nn

from sidelong_faces.networks.liveportrait.layers import ConvBlock, DownBlock

CHANNELS, DEPTH = 32, 16


class _Residual(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = (nn.BatchNorm3d(CHANNELS) for _ in range(2))
        self.conv1, self.conv2 = (nn.Conv3d(CHANNELS, CHANNELS, 3, padding=1) for _ in range(2))

    def forward(self, volume: Tensor) -> Tensor:
        change: Tensor = self.conv2(self.norm2(self.conv1(self.norm1(volume).relu())).relu())
        return volume + change


class AppearanceExtractor(nn.Module):
    """Takes (B, 3, 256, 256) RGB in 0..1 and gives (B, 32, 16, 64, 64)."""

    def __init__(self) -> None:
        super().__init__()
        self.first = ConvBlock(3, 64)
        self.down_blocks = nn.Sequential(DownBlock(64, 128), DownBlock(128, 256))
        self.second = nn.Conv2d(256, CHANNELS * DEPTH, 1)
        self.resblocks_3d = nn.Sequential(OrderedDict((f"3dr{n}", _Residual()) for n in range(6)))

    def forward(self, images: Tensor) -> Tensor:
        features = self.second(self.down_blocks(self.first(images)))
        volume: Tensor = self.resblocks_3d(features.unflatten(1, (CHANNELS, DEPTH)))
        return volume
