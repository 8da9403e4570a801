"""The GPU runtime: the torch modules themselves, in half precision, replayed as CUDA graphs."""

import threading
from collections.abc import Callable
from functools import lru_cache

import torch
from torch import Tensor, nn

from sidelong_faces.arrays import Floats
from sidelong_faces.cuts import Batch
from sidelong_faces.runtime.base import Blueprint, Network
from sidelong_faces.runtime.cutter import Cutter

_LARGEST_BATCH = 64
_GRAPHS_PER_NETWORK = 32
_WARM_UP_RUNS = 2


class TorchRuntime:
    """Runs on any torch device, so that CPU tests cover all of it but the graph capture."""

    def __init__(self, device: str) -> None:
        self.torch_device = device
        self._device = torch.device(device)
        # Graphs replay into fixed buffers, and a capture must have the device to itself.
        self._lock = threading.Lock()
        self._cutter = Cutter(self._device)

    @property
    def description(self) -> str:
        """The kind of device and its model."""
        if self._device.type == "cuda":
            return f"cuda ({torch.cuda.get_device_name(self._device)})"
        return f"{self._device.type} (torch)"

    def load(self, blueprint: Blueprint) -> Network:
        """Graphs are captured later, as each shape of input first comes."""
        module = blueprint.build().to(self._device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        half = blueprint.half_precision and self._device.type == "cuda"
        return _BatchedNetwork(module, self._device, self._cutter, self._lock, half=half)


class _BatchedNetwork:
    def __init__(
        self,
        module: nn.Module,
        device: torch.device,
        cutter: Cutter,
        lock: threading.Lock,
        *,
        half: bool,
    ) -> None:
        self._module = module
        self._device = device
        self._cutter = cutter
        self._lock = lock
        self._half = half
        self._prepared = lru_cache(_GRAPHS_PER_NETWORK)(self._prepare)
        # One graph runs at a time and its output is copied at once, so they can share their memory.
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def __call__(self, batch: Batch) -> Floats:
        with self._lock, torch.inference_mode():
            outputs = [self._run(part) for part in torch.split(self._cutter(batch), _LARGEST_BATCH)]
            return torch.cat(outputs).cpu().numpy()  # The only wait for the device.

    def _run(self, pictures: Tensor) -> Tensor:
        padded = 1 << (len(pictures) - 1).bit_length()  # Few shapes mean few graphs.
        inputs, run = self._prepared((padded, *pictures.shape[1:]))
        inputs[: len(pictures)] = pictures
        return run()[: len(pictures)].clone()

    def _prepare(self, shape: tuple[int, ...]) -> tuple[Tensor, Callable[[], Tensor]]:
        """An input buffer, and a function that runs the module on what the buffer holds."""
        inputs = torch.zeros(shape, dtype=torch.uint8, device=self._device)

        def run() -> Tensor:
            with torch.autocast(self._device.type, torch.float16, self._half, cache_enabled=False):
                outputs: Tensor = self._module(inputs)
            return outputs.float()

        return inputs, self._captured(run) if self._pool else run

    def _captured(self, run: Callable[[], Tensor]) -> Callable[[], Tensor]:
        for _ in range(_WARM_UP_RUNS):  # cuDNN allocates on first use, which a capture forbids.
            run()
        graph = torch.cuda.CUDAGraph()
        # An animator may be at work in another thread.
        with torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
            outputs = run()

        def replay() -> Tensor:
            graph.replay()
            return outputs

        return replay
