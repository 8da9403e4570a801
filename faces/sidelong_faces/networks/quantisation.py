"""Marks SFace's costly layers for 8-bit arithmetic, in the way that OpenVINO understands.

The ranges come from the network's own batch-norm statistics, so no pictures are needed.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

_DEVIATIONS_KEPT = 10.0  # The activations have long tails.
# Seven bits: without VNNI, sums of two full-range products overflow the processor's 16 bits.
_LARGEST_WEIGHT = 63


class _EightBit(nn.Module):
    """A convolution or linear layer with rounded weights, whose input lies in low..high."""

    def __init__(self, layer: nn.Conv2d | nn.Linear, low: float, high: float) -> None:
        super().__init__()
        self.layer = layer
        self.step = (high - low) / 255
        self.zero = round(-low / self.step)
        largest = layer.weight.detach().abs().flatten(1).amax(dim=1)
        self.weight_steps = largest.clamp_min(1e-12) / _LARGEST_WEIGHT
        self.weight_zeros = torch.zeros(len(largest), dtype=torch.int32)

    def forward(self, inputs: Tensor) -> Tensor:
        inputs = torch.fake_quantize_per_tensor_affine(inputs, self.step, self.zero, 0, 255)
        weight = torch.fake_quantize_per_channel_affine(
            self.layer.weight, self.weight_steps, self.weight_zeros, 0, -127, 127
        )
        apply = torch.conv2d if isinstance(self.layer, nn.Conv2d) else nn.functional.linear
        return apply(inputs, weight, self.layer.bias)


@torch.no_grad()
def quantised(network: nn.Module) -> nn.Module:
    """An `SFace`, changed in place. Depthwise layers stay in floats, where they are faster."""
    parts: Any = network  # torch cannot say what type an indexed layer has.
    for depthwise, pointwise in zip(parts.body[1::2], parts.body[2::2], strict=True):
        _, norm, activation = depthwise
        spread = _DEVIATIONS_KEPT * _deviation(norm)
        ends = activation(torch.stack([norm.bias - spread, norm.bias + spread]))
        convolution = fuse_conv_bn_eval(pointwise[0], pointwise[1])
        pointwise[0] = _EightBit(convolution, min(0.0, ends.min().item()), ends.max().item())
        pointwise[1] = nn.Identity()
    norm = parts.head[0]
    spread = _DEVIATIONS_KEPT * _deviation(norm)
    parts.head[2] = _EightBit(
        parts.head[2], (norm.bias - spread).min().item(), (norm.bias + spread).max().item()
    )
    return network


def _deviation(norm: nn.BatchNorm2d) -> Tensor:
    """The standard deviation of each channel after `norm`, on the data that it was trained on."""
    variance = norm.get_buffer("running_var")
    return norm.weight.abs() * (variance / (variance + norm.eps)).sqrt()
