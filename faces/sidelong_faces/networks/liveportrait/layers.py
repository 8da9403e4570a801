"""The block that LivePortrait's appearance and warping networks share."""

from torch import Tensor, nn


class ConvBlock(nn.Module):
    """A 3-wide convolution, batch norm and a ReLU, in two dimensions or three."""

    def __init__(self, inputs: int, outputs: int, dimensions: int = 2, leak: float = 0.0) -> None:
        super().__init__()
        self.conv = (nn.Conv2d if dimensions == 2 else nn.Conv3d)(inputs, outputs, 3, padding=1)
        self.norm = (nn.BatchNorm2d if dimensions == 2 else nn.BatchNorm3d)(outputs)
        self.activation = nn.LeakyReLU(leak)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.activation(self.norm(self.conv(features)))
        return output


class DownBlock(ConvBlock):
    """Halves height and width afterwards, and never depth."""

    def forward(self, features: Tensor) -> Tensor:
        features = super().forward(features)
        if features.dim() == 4:
            return nn.functional.avg_pool2d(features, 2)
        return nn.functional.avg_pool3d(features, (1, 2, 2))
