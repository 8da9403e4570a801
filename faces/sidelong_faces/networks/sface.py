"""SFace (Zhong et al., 2021), the recogniser that OpenCV Zoo publishes: a MobileNet."""

from pathlib import Path
from typing import Self

from torch import Tensor, nn

from sidelong_faces.networks.backbone import Backbone
from sidelong_faces.networks.onnx_weights import load_in_order, weighted_leaves

_WIDTHS_AND_STRIDES = (
    *((64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2)),
    *[(512, 1)] * 5,
    *((1024, 2), (1024, 1)),
)


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs, eps=1e-3),
        nn.PReLU(outputs),
    )


class SFace(Backbone):
    """Gives 128 dimensions."""

    def __init__(self) -> None:
        super().__init__()
        width = 32
        self.body = nn.Sequential(_unit(3, width, 3))
        for next_width, stride in _WIDTHS_AND_STRIDES:
            self.body.append(_unit(width, width, 3, stride, groups=width))
            self.body.append(_unit(width, next_width, 1))
            width = next_width
        self.head = nn.Sequential(
            nn.BatchNorm2d(width, eps=2e-5),
            nn.Flatten(),
            nn.Linear(width * 7 * 7, 128),
            nn.BatchNorm1d(128, eps=2e-5),
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load `face_recognition_sface_2021dec*.onnx`."""
        network = cls()
        load_in_order(weighted_leaves(network), path)
        return network.eval()

    def features(self, faces_rgb: Tensor) -> Tensor:
        maps: Tensor = self.body((faces_rgb.permute(0, 3, 1, 2).float() - 127.5) / 128)
        return maps

    def last_layers(self) -> nn.Sequential:
        return self.head
