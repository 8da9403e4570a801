"""Paints a picture from the warped features, with SPADE blocks."""

from torch import Tensor, nn
from torch.nn import functional

from sidelong_faces.networks.checkpoints import State

_FEATURES, _HIDDEN, _MIDDLE_BLOCKS = 256, 128, 6
_LEAK = 0.2


def _convolution(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1)


class _Spade(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.mlp_shared = nn.Sequential(_convolution(_FEATURES, _HIDDEN), nn.ReLU())
        self.mlp_gamma, self.mlp_beta = (_convolution(_HIDDEN, width) for _ in range(2))

    def forward(self, inputs: Tensor, guide: Tensor) -> Tensor:
        hidden = self.mlp_shared(guide)
        output: Tensor = functional.instance_norm(inputs) * (
            1 + self.mlp_gamma(hidden)
        ) + self.mlp_beta(hidden)
        return output


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.norm_0, self.conv_0 = _Spade(inputs), _convolution(inputs, outputs)
        self.norm_1, self.conv_1 = _Spade(outputs), _convolution(outputs, outputs)
        self._narrows = inputs != outputs
        if self._narrows:
            self.norm_s, self.conv_s = _Spade(inputs), nn.Conv2d(inputs, outputs, 1, bias=False)

    def forward(self, inputs: Tensor, guide: Tensor) -> Tensor:
        guide = functional.interpolate(guide, inputs.shape[2:])
        main = self.conv_0(functional.leaky_relu(self.norm_0(inputs, guide), _LEAK))
        main = self.conv_1(functional.leaky_relu(self.norm_1(main, guide), _LEAK))
        output: Tensor = main + (
            self.conv_s(self.norm_s(inputs, guide)) if self._narrows else inputs
        )
        return output


class Generator(nn.Module):
    """Takes (B, 256, H, W) and gives (B, 3, 8H, 8W) RGB in 0..1."""

    def __init__(self) -> None:
        super().__init__()
        self.fc = _convolution(_FEATURES, 512)
        for index in range(_MIDDLE_BLOCKS):
            self.add_module(f"G_middle_{index}", _Block(512, 512))
        self.up_0, self.up_1 = _Block(512, 256), _Block(256, 64)
        self.conv_img = nn.Sequential(_convolution(64, 12), nn.PixelShuffle(2), nn.Sigmoid())

    def forward(self, guide: Tensor) -> Tensor:
        features = self.fc(guide)
        for index in range(_MIDDLE_BLOCKS):
            features = self.get_submodule(f"G_middle_{index}")(features, guide)
        for block in (self.up_0, self.up_1):
            features = block(functional.interpolate(features, scale_factor=2), guide)
        image: Tensor = self.conv_img(functional.leaky_relu(features, _LEAK))
        return image


def without_spectral_norm(state: State) -> State:
    """Divide each normalised kernel by its stored singular value, once, in place of every call."""
    state = dict(state)
    for key in [key for key in state if key.endswith("weight_orig")]:
        name = key.removesuffix("_orig")
        if {f"{name}_u", f"{name}_v"} <= state.keys():
            kernel, left, right = (
                state.pop(f"{name}_{part}").float() for part in ("orig", "u", "v")
            )
            state[name] = kernel / (left @ kernel.flatten(1) @ right)
    return state
