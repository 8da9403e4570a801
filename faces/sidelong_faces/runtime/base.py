"""What a runtime is, and the choice between them."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from sidelong_faces.arrays import Floats
from sidelong_faces.choices import Device
from sidelong_faces.cuts import Batch
from sidelong_faces.errors import ModelError

if TYPE_CHECKING:
    from torch import nn

Network = Callable[[Batch], Floats]
"""Maps a batch of RGB pictures to a batch of results. Any thread may call it."""


@dataclass(frozen=True)
class Blueprint:
    """How to build a network, which a runtime with a compiled copy on disk need not do."""

    weights: Path
    build: Callable[[], "nn.Module"]
    side: int | None
    """The side of its square input, or None if it takes any multiples of 32."""
    build_for_cpu: Callable[[], "nn.Module"] | None = None
    """Builds a form of it that is faster on a CPU."""
    half_precision: bool = True
    """False if its results are too fine for 16-bit floats."""
    variant: str = ""
    """Names whatever `build` depends on besides `weights`."""


class Runtime(Protocol):
    """Turns modules into networks that run on one device."""

    @property
    def description(self) -> str:
        """The device really in use, for people to read."""

    @property
    def torch_device(self) -> str:
        """Where a module that is not loaded through this runtime should run."""

    def load(self, blueprint: Blueprint) -> Network:
        """Prepare a network, which can take seconds."""


def open_runtime(device: Device, cache: Path) -> Runtime:
    """The runtime for `device`, keeping what it compiles under `cache`."""
    if device != "cpu" and has_nvidia_driver() and _has_cuda():
        from sidelong_faces.runtime.cuda import TorchRuntime

        return TorchRuntime("cuda")
    if device == "cuda":
        raise ModelError(
            "device is cuda, but torch finds no GPU; check the driver and torch's build"
        )
    from sidelong_faces.runtime.cpu import OpenVinoRuntime

    return OpenVinoRuntime(cache)


def has_nvidia_driver() -> bool:
    """Whether there could be a GPU. Asking torch costs seconds and 200 MB."""
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def _has_cuda() -> bool:
    import torch

    return torch.cuda.is_available()
