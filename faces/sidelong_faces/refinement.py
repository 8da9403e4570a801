"""Precise landmarks and head pose. On profiles, good alignment matters more than any later step."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sidelong_faces.cuts import Cuts
from sidelong_faces.detection import Detection
from sidelong_faces.face import Face
from sidelong_faces.geometry import box_window, mirrored_landmarks, restored
from sidelong_faces.pictures import Picture, Window
from sidelong_faces.pose import HeadPose
from sidelong_faces.runtime import Blueprint, Runtime

if TYPE_CHECKING:
    from torch import nn

CROP_SIDE, CROP_ZOOM_OUT = 96, 1.3


@dataclass(frozen=True, eq=False)
class Sighting:
    """A detection and the face that the refiner made of it."""

    detection: Detection
    face: Face
    landmark_doubt: float
    """How far the landmarks of the face and of its mirror image disagree, in face sizes."""
    brightness: float
    """The mean level of the middle of the face, from 0 to 255."""


class Refiner:
    """Looks at each face and at its mirror image, and averages the two answers."""

    def __init__(self, weights: Path, runtime: Runtime) -> None:
        def build() -> nn.Module:
            from sidelong_faces.networks.refiner import RefinerNetwork

            return RefinerNetwork.from_file(weights)

        self._network = runtime.load(Blueprint(weights, build, CROP_SIDE, half_precision=False))

    def prepare(self) -> None:
        """Run once, so that no frame waits for the first run."""
        self._network(np.zeros((2, CROP_SIDE, CROP_SIDE, 3), np.uint8))

    def refine(self, found: Sequence[tuple[Picture, Detection]]) -> list[Sighting]:
        """One sighting for each detection."""
        if not found:
            return []
        windows = [box_window(seen.box, CROP_ZOOM_OUT, CROP_SIDE) for _, seen in found]
        cuts = [
            Window(picture, window) for (picture, _), window in zip(found, windows, strict=True)
        ]
        outputs = self._network(Cuts(cuts, (CROP_SIDE, CROP_SIDE), mirrored_too=True))
        direct, flipped = outputs[: len(cuts)], outputs[len(cuts) :]
        first = direct[:, :10].reshape(-1, 5, 2)
        second = mirrored_landmarks(flipped[:, :10].reshape(-1, 5, 2), CROP_SIDE)
        doubts = np.linalg.norm(first - second, axis=2).mean(axis=1) * CROP_ZOOM_OUT / CROP_SIDE
        angles = (direct[:, 10:13] + flipped[:, 10:13] * [-1, 1, -1]) / 2
        faces = [
            Face(picture, restored(points, window), HeadPose(*pose.tolist()))
            for (picture, _), window, points, pose in zip(
                found, windows, (first + second) / 2, angles, strict=True
            )
        ]
        detections, levels = (seen for _, seen in found), direct[:, 13].tolist()
        return list(map(Sighting, detections, faces, doubts.tolist(), levels, strict=True))
