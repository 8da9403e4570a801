"""The CPU runtime: torch modules, converted once by OpenVINO and kept on disk."""

import hashlib
import os
import sys
import tempfile
import threading
import warnings
from pathlib import Path

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.errors import ModelError
from sidelong_faces.model_files import sha256_of
from sidelong_faces.runtime.base import Blueprint, Network

# Importing OpenVINO reports usage over the network, unless its telemetry module is missing.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

_NETWORK_SOURCES = Path(__file__).parents[1] / "networks"
_MOST_STREAMS = 8


class OpenVinoRuntime:
    """Runs each picture of a batch on a core of its own.

    Networks this small scale poorly across cores, and a picture's result then never depends on
    which others shared its batch.
    """

    torch_device = "cpu"

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._core = openvino.Core()
        self._streams = min(len(os.sched_getaffinity(0)), _MOST_STREAMS)

    @property
    def description(self) -> str:
        return f"cpu ({self._core.get_property('CPU', 'FULL_DEVICE_NAME').strip()})"

    def load(self, blueprint: Blueprint) -> Network:
        folder = self._cache / f"{blueprint.weights.stem}-{_fingerprint(blueprint)}"
        if not folder.exists():
            try:
                _convert(blueprint, folder)
            except OSError as error:
                remedy = "set SIDELONG_CACHE_DIR to a folder that can be written"
                raise ModelError(f"{self._cache}: {error.strerror}; {remedy}") from error
        capabilities = self._core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
        half = blueprint.half_precision and "BF16" in capabilities
        options = {
            "NUM_STREAMS": self._streams,
            "INFERENCE_NUM_THREADS": self._streams,
            "INFERENCE_PRECISION_HINT": "bf16" if half else "f32",
            "ENABLE_CPU_PINNING": False,
        }
        try:
            compiled = self._core.compile_model(folder / "network.xml", "CPU", options)
        except RuntimeError as error:
            raise ModelError(f"{folder}: this compiled network is damaged; delete it") from error
        return _CompiledNetwork(compiled, self._streams)


class _CompiledNetwork:
    def __init__(self, model: openvino.CompiledModel, streams: int) -> None:
        self._model = model
        self._streams = streams
        self._of_thread = threading.local()

    def __call__(self, batch: Pixels) -> Floats:
        if not hasattr(self._of_thread, "queue"):
            self._of_thread.queue = openvino.AsyncInferQueue(self._model, self._streams)
            self._of_thread.queue.set_callback(_keep_result)
        results: dict[int, Floats] = {}
        for index, picture in enumerate(batch):
            self._of_thread.queue.start_async(picture[None], userdata=(results, index))
        self._of_thread.queue.wait_all()
        return floats([results[index] for index in range(len(batch))])


def _keep_result(request: openvino.InferRequest, place: tuple[dict[int, Floats], int]) -> None:
    results, index = place
    results[index] = np.array(request.get_output_tensor().data[0])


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
    side = blueprint.side or 64
    example = torch.zeros(1, side, side, 3, dtype=torch.uint8)
    shape = openvino.PartialShape([1, blueprint.side or -1, blueprint.side or -1, 3])
    with warnings.catch_warnings(action="ignore"):  # Tracing warns of things that are fixed here.
        model = openvino.convert_model(module, example_input=example, input=[shape])

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, "draft")
        openvino.save_model(model, draft / "network.xml", compress_to_fp16=False)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.exists():  # Otherwise another process was first.
                raise
