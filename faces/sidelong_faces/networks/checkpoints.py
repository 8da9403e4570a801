"""Loads published checkpoints strictly, and without running anything that is in them."""

import pickle
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from sidelong_faces.errors import ModelError

State = dict[str, Tensor]


def read_state(path: Path) -> State:
    """The tensors of a safetensors file, or of a torch file that holds nothing else."""
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        state = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise ModelError(f"{path}: No such file or directory") from error
    except (OSError, SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise ModelError(f"{path}: not a file of plain weights, or damaged") from error
    if not isinstance(state, dict) or not all(
        isinstance(value, Tensor) for value in state.values()
    ):
        raise ModelError(f"{path}: holds more than a flat set of weights")
    return state


def fill(module: nn.Module, state: State, path: Path) -> None:
    """Every key and shape must match: a miss would leave random weights that still run."""
    shapes, found = (
        {
            key: tensor.shape
            for key, tensor in each.items()
            if not key.endswith("num_batches_tracked")
        }
        for each in (module.state_dict(), state)
    )
    if wrong := sorted(key for key, _ in shapes.items() ^ found.items()):
        raise ModelError(
            f"{path}: not the weights of {type(module).__name__}; the first misfit is {wrong[0]}"
        )
    module.load_state_dict({key: _without_denormals(state[key]) for key in shapes}, assign=True)
    module.eval().requires_grad_(requires_grad=False)


def _without_denormals(tensor: Tensor) -> Tensor:
    """They count for nothing, and make a CPU several times slower."""
    tensor = tensor.float()
    return tensor.masked_fill(tensor.abs() < torch.finfo(torch.float32).tiny, 0)
