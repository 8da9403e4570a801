"""Runs a user's own ArcFace-style ONNX file, such as buffalo_l's, with onnxruntime."""

import os
from pathlib import Path

import numpy as np

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.cuts import Batch
from sidelong_faces.errors import ModelError
from sidelong_faces.geometry import ALIGNED_SIDE

_EXPECTED = f"(batch, 3, {ALIGNED_SIDE}, {ALIGNED_SIDE}) in float32"


class OnnxNetwork:
    """Feeds RGB in -1..1, channels first."""

    def __init__(self, path: Path, device: str) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        try:
            import onnxruntime
        except ImportError:
            raise ModelError(
                f"{path}: ONNX recognisers come with an extra: pip install 'sidelong[onnx]'"
            ) from None
        provider = "CUDAExecutionProvider" if device == "cuda" else "CPUExecutionProvider"
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Some of these files declare a batch of one, and take any.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(path, options, [provider])
        except Exception as error:  # Its errors share no base class.
            raise ModelError(f"{path}: not an ONNX model that onnxruntime can load") from error
        if provider not in self._session.get_providers():
            raise ModelError(
                f"{path}: onnxruntime cannot use the GPU; install onnxruntime-gpu in its place"
            )
        self._input, *others = self._session.get_inputs()
        wanted = [3, ALIGNED_SIDE, ALIGNED_SIDE], "tensor(float)"
        if others or (self._input.shape[1:], self._input.type) != wanted:
            raise ModelError(
                f"{path}: takes {self._input.shape}, but a recogniser takes {_EXPECTED}"
            )

    def __call__(self, batch: Batch) -> Floats:
        """The embeddings of aligned crops."""
        planes = floats(np.asarray(batch).transpose(0, 3, 1, 2)) / 127.5 - 1
        parts = np.split(planes, len(planes)) if self._input.shape[0] == 1 else [planes]
        outputs = [self._session.run(None, {self._input.name: part})[0] for part in parts]
        return floats(np.concatenate(outputs)).reshape(len(batch), -1)
