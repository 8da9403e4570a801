"""Reads the weights out of a publisher's ONNX file, so that a torch module can hold them."""

from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

_ENTRY_NAMES = {
    "Conv": ("weight", "bias"),
    "Gemm": ("weight", "bias"),
    "BatchNormalization": ("weight", "bias", "running_mean", "running_var"),
    "PRelu": ("weight",),
}


def read_layers(path: Path) -> list[dict[str, Tensor]]:
    """A state dict for each layer that has weights, in the graph's order, in float32."""
    graph = onnx.load(path).graph
    values = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    layers = []
    for node in graph.node:
        known = [values[name] for name in node.input if name in values]
        if node.op_type == "DequantizeLinear":
            values[node.output[0]] = _dequantise(*known)
        elif node.op_type == "Reshape" and node.input[0] in values:
            values[node.output[0]] = known[0].reshape(known[1].tolist())
        elif node.op_type in _ENTRY_NAMES:
            if node.op_type == "PRelu":
                known = [known[0].flatten()]
            layers.append(dict(zip(_ENTRY_NAMES[node.op_type], known, strict=False)))
    return layers


def load_in_order(modules: list[nn.Module], path: Path) -> None:
    """Fill `modules` from the file's layers, strictly.

    Order is the only link: the exporters replaced many tensor names with numbers.
    """
    for module, layer in zip(modules, read_layers(path), strict=True):
        module.load_state_dict(layer)


def weighted_leaves(module: nn.Module) -> list[nn.Module]:
    """The layers of `module` that hold weights, in the order of their definition."""
    return [leaf for leaf in module.modules() if list(leaf.parameters(recurse=False))]


def _dequantise(quantised: Tensor, scales: Tensor, zero_points: Tensor) -> Tensor:
    """Undo block quantisation along the last axis, which the publisher's blocks divide evenly."""
    blocks = quantised.float().reshape(*scales.shape, -1)
    return ((blocks - zero_points[..., None]) * scales[..., None]).reshape(quantised.shape)
