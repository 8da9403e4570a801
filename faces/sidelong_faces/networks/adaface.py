"""The IR networks of AdaFace (Kim, Jain and Liu, 2022), as CVLFace publishes them."""

from pathlib import Path
from typing import Self

from torch import Tensor, nn

from sidelong_faces.errors import ModelError
from sidelong_faces.networks.backbone import Backbone
from sidelong_faces.networks.checkpoints import fill, read_state

_WIDTHS = (64, 128, 256, 512)
_UNITS_PER_STAGE = {18: (2, 2, 2, 2), 50: (3, 4, 14, 3), 101: (3, 13, 30, 3)}
_FIRST_KEY = "input_layer.0.weight"


class _Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.res_layer = nn.Sequential(
            nn.BatchNorm2d(inputs),
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.PReLU(outputs),
            nn.Conv2d(outputs, outputs, 3, stride, padding=1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut_layer: nn.Module = nn.Identity()
        if inputs != outputs:
            projection = nn.Conv2d(inputs, outputs, 1, stride, bias=False)
            self.shortcut_layer = nn.Sequential(projection, nn.BatchNorm2d(outputs))
        elif stride > 1:
            self.shortcut_layer = nn.MaxPool2d(1, stride)

    def forward(self, features: Tensor) -> Tensor:
        output: Tensor = self.res_layer(features) + self.shortcut_layer(features)
        return output


class AdaFace(Backbone):
    """Gives 512 dimensions."""

    def __init__(self, depth: int) -> None:
        super().__init__()
        width = _WIDTHS[0]
        self.input_layer = nn.Sequential(
            nn.Conv2d(3, width, 3, padding=1, bias=False), nn.BatchNorm2d(width), nn.PReLU(width)
        )
        self.body = nn.Sequential()
        for next_width, units in zip(_WIDTHS, _UNITS_PER_STAGE[depth], strict=True):
            self.body.append(_Unit(width, next_width, stride=2))
            self.body.extend(_Unit(next_width, next_width, stride=1) for _ in range(units - 1))
            width = next_width
        self.output_layer = nn.Sequential(
            nn.BatchNorm2d(width),
            nn.Identity(),  # The place of the dropout, which the keys' numbers count.
            nn.Flatten(),
            nn.Linear(width * 7 * 7, 512),
            nn.BatchNorm1d(512, affine=False),
        )

    @classmethod
    def from_file(cls, path: Path) -> Self:
        """Load any of the three depths, whatever prefix its keys have."""
        state = read_state(path)
        prefix = next(
            (key.removesuffix(_FIRST_KEY) for key in state if key.endswith(_FIRST_KEY)), ""
        )
        state = {key.removeprefix(prefix): tensor for key, tensor in state.items()}
        units = sum(key.endswith("res_layer.1.weight") for key in state)
        for depth, stages in _UNITS_PER_STAGE.items():
            if sum(stages) == units:
                network = cls(depth)
                fill(network, state, path)
                return network
        raise ModelError(f"{path}: not the weights of CVLFace's IR-18, IR-50 or IR-101")

    def features(self, faces_rgb: Tensor) -> Tensor:
        maps: Tensor = self.body(
            self.input_layer(faces_rgb.permute(0, 3, 1, 2).float() / 127.5 - 1)
        )
        return maps

    def last_layers(self) -> nn.Sequential:
        return self.output_layer
