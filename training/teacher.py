"""Model-labelled landmarks: YuNet-n, run on large upright crops and their mirror images."""

from pathlib import Path

import numpy as np

from sidelong_faces.arrays import Floats, floats
from sidelong_faces.detection import Detection, decode
from sidelong_faces.geometry import (
    ALIGNED_LANDMARKS,
    fit_similarity,
    mirrored_landmarks,
    restored,
)
from sidelong_faces.pictures import Picture, mirrored, warp
from sidelong_faces.runtime.cpu import openvino

# (face, crop) sides in pixels. Large faces reach the coarsest level, which is best at profiles.
_ROUNDS = ((130, 192), (130, 192), (165, 224), (210, 288))
_UNMOVED = floats([[1, 0, 0], [0, 1, 0]])


class Teacher:
    """Wraps `yunet_n_dynamic.onnx`. Any thread may call it."""

    def __init__(self, path: Path) -> None:
        self._model = openvino.Core().compile_model(path, "CPU", {"PERFORMANCE_HINT": "THROUGHPUT"})

    def landmarks(self, picture: Picture, face: Detection) -> Floats | None:
        """The weighted mean of six answers; the first round only finds which way is up."""
        estimate = face.landmarks
        answers: list[tuple[Floats, float]] = []
        for round_number, (face_side, side) in enumerate(_ROUNDS):
            upright = fit_similarity(estimate, ALIGNED_LANDMARKS)[:, :2]
            linear = upright / np.linalg.norm(upright[0]) * face_side / face.size_pixels
            shift = (side - 1) / 2 - linear @ (face.box[:2] + face.box[2:]) / 2
            answers += self._answers(picture, floats(np.column_stack([linear, shift])), side)
            if answers:
                points, scores = zip(*answers, strict=True)
                estimate = floats(np.average(points, axis=0, weights=np.power(scores, 4)))
            if round_number == 0:
                answers = []
        return estimate if answers else None

    def _answers(self, picture: Picture, window: Floats, side: int) -> list[tuple[Floats, float]]:
        crop = warp(picture, window, side)
        planes_bgr = floats([crop, mirrored(crop)])[..., ::-1].transpose(0, 3, 1, 2).copy()
        outputs = self._model.create_infer_request().infer(planes_bgr)
        face, present, box, points = (
            np.concatenate([outputs[f"{head}_{stride}"] for stride in (8, 16, 32)], axis=1)
            for head in ("cls", "obj", "bbox", "kps")
        )
        answers = []
        for flipped, cells in enumerate(np.dstack([np.sqrt(face * present), box, points])):
            if found := decode(cells, (side, side), _UNMOVED):
                seen = min(found, key=lambda d: np.abs(d.box[:2] + d.box[2:] - side).sum())
                landmarks = mirrored_landmarks(seen.landmarks, side) if flipped else seen.landmarks
                answers.append((restored(landmarks, window), seen.score))
        return answers
