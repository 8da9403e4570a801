"""The CPU runtime: torch modules, converted once by OpenVINO and kept on disk."""

import hashlib
import os
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.cuts import Batch
from sidelong_faces.errors import ModelError
from sidelong_faces.model_files import sha256_of
from sidelong_faces.runtime.base import Blueprint, Network

# Importing OpenVINO reports usage over the network, unless its telemetry module is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

__all__ = ["OpenVinoRuntime", "openvino"]  # Import OpenVINO from here, to keep it silent.

_NETWORK_SOURCES = Path(__file__).parents[1] / "networks"
_MOST_STREAMS = 8
_LIGHT_NETWORK_BYTES = 1_000_000
_LARGEST_FIXED_SIDE = 320


class OpenVinoRuntime:
    """Runs pictures one by one, so that a result never depends on what shared its batch."""

    torch_device = "cpu"

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._core = openvino.Core()
        self._streams = min(len(os.sched_getaffinity(0)), _MOST_STREAMS)

    @property
    def description(self) -> str:
        """The kind of device and its model."""
        return f"cpu ({self._core.get_property('CPU', 'FULL_DEVICE_NAME').strip()})"

    def load(self, blueprint: Blueprint) -> Network:
        """Only the first load on a machine imports torch, to convert the module."""
        folder = self._cache / f"{blueprint.weights.stem}-{_fingerprint(blueprint)}"
        if not folder.exists():
            try:
                _convert(blueprint, folder)
            except OSError as error:
                remedy = "set SIDELONG_CACHE_DIR to a folder that can be written"
                raise ModelError(f"{self._cache}: {error.strerror}; {remedy}") from error
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        half = blueprint.half_precision and "BF16" in capabilities
        try:
            model = self._core.read_model(folder / "network.xml")
        except RuntimeError as error:
            raise ModelError(f"{folder}: this compiled network is damaged; delete it") from error
        light = blueprint.weights.stat().st_size < _LIGHT_NETWORK_BYTES
        streams = 1 if light else self._streams
        options = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": streams,
            "INFERENCE_PRECISION_HINT": "bf16" if half else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        compile_model = partial(self._core.compile_model, device_name="CPU", config=options)
        return (
            _LightNetwork(model, compile_model)
            if light
            else _HeavyNetwork(compile_model(model), streams)
        )


class _LightNetwork:
    """Runs in the caller's thread, since waking another would take as long as the work.

    A change of shape triples the cost of a small input, so each small square has its own copy.
    """

    def __init__(
        self, model: openvino.Model, compile_model: Callable[..., openvino.CompiledModel]
    ) -> None:
        self._model = model
        self._compile_model = compile_model
        self._requests: dict[tuple[int, ...] | None, SimpleQueue[openvino.InferRequest]] = (
            defaultdict(SimpleQueue)
        )

    def __call__(self, pictures: Batch) -> Floats:
        batch = np.asarray(pictures)
        height, width = batch.shape[1:3]
        shape = (1, height, width, 3) if height == width <= _LARGEST_FIXED_SIDE else None
        idle = self._requests[shape]
        try:
            request = idle.get_nowait()
        except Empty:
            request = self._new_request(shape)
        results = []
        for picture in batch:
            _give(request, picture)
            request.infer(share_outputs=True)
            results.append(_result(request))
        idle.put(request)
        return floats(results)

    def _new_request(self, shape: tuple[int, ...] | None) -> openvino.InferRequest:
        model = self._model.clone()
        if shape:
            model.reshape(list(shape))
        return self._compile_model(model).create_infer_request()


class _HeavyNetwork:
    """Runs each picture of a batch on a core of its own, which beats sharing one picture out."""

    def __init__(self, model: openvino.CompiledModel, streams: int) -> None:
        self._model = model
        self._streams = streams
        self._of_thread = threading.local()

    def __call__(self, pictures: Batch) -> Floats:
        batch = np.asarray(pictures)
        if not hasattr(self._of_thread, "requests"):
            self._of_thread.requests = [
                self._model.create_infer_request() for _ in range(self._streams)
            ]
        results: list[Floats] = []
        for start in range(0, len(batch), self._streams):
            running = self._of_thread.requests[: len(batch) - start]
            for request, picture in zip(running, batch[start:], strict=False):
                _give(request, picture)
                request.start_async()
            for request in running:
                request.wait()
                results.append(_result(request))
        return floats(results)


def _give(request: openvino.InferRequest, picture: Pixels) -> None:
    tensor = request.get_input_tensor()
    if tensor.size != picture.size or tensor.shape[1] != len(picture):
        tensor.shape = openvino.Shape([1, *picture.shape])
    tensor.data[0] = picture


def _result(request: openvino.InferRequest) -> Floats:
    return np.array(request.get_output_tensor().data[0])


def _fingerprint(blueprint: Blueprint) -> str:
    """Changes with anything that the converted network depends on."""
    inputs = sha256_of(blueprint.weights), blueprint.variant, blueprint.build_for_cpu is None
    digest = hashlib.sha256(f"{inputs} {openvino.get_version()}".encode())
    for source in sorted(_NETWORK_SOURCES.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _convert(blueprint: Blueprint, folder: Path) -> None:
    import torch

    module = (blueprint.build_for_cpu or blueprint.build)()
    side = blueprint.side or 96
    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    shape = openvino.PartialShape([1, blueprint.side or -1, blueprint.side or -1, 3])
    free = {1: 32 * torch.export.Dim("rows"), 2: 32 * torch.export.Dim("columns")}
    program = torch.export.export(
        module, (example,), dynamic_shapes=None if blueprint.side else [free]
    )
    model = openvino.convert_model(program, input=[shape])

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        openvino.save_model(model, draft / "network.xml", compress_to_fp16=False)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process was first.
                raise
