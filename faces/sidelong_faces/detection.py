"""Finds faces with YuNet: in whole frames, near known faces, and in photos."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.geometry import box_window, overlaps, restored
from sidelong_faces.pictures import Picture, warp, whole
from sidelong_faces.runtime import Blueprint, Runtime

if TYPE_CHECKING:
    from torch import nn

CONFIDENT_SCORE = 0.6
"""YuNet's usual 0.9 misses a third of all profiles; this misses one in a hundred."""

_FAINTEST_SCORE = 0.2
_SECOND_CHANCES = 12
_SAME_FACE_OVERLAP = 0.3
_MOST_FACES = 256
_STRIDES = (8, 16, 32)
_NEARBY_SIDE, _NEARBY_ZOOM_OUT = 96, 1.7
# Longer sides in pixels. YuNet knows faces of 10 to 300 pixels, and is best in the middle.
_PHOTO_SIDES = (192, 640, 1600)
_PHOTO_MARGIN = 32


@dataclass(frozen=True, eq=False)
class Detection:
    """A face as the detector sees it, in its picture's pixels."""

    box: Floats
    landmarks: Floats
    score: float

    @property
    def centre(self) -> Floats:
        """The middle of the box."""
        return floats((self.box[:2] + self.box[2:]) / 2)

    @property
    def size_pixels(self) -> float:
        """The longer side of the box, which unlike its width holds steady as a head turns."""
        return float(max(self.box[2:] - self.box[:2]))


class Detector:
    """YuNet and the decoding of its output. Any thread may call it."""

    def __init__(self, weights: Path, runtime: Runtime) -> None:
        def build() -> "nn.Module":
            from sidelong_faces.networks.yunet import YuNet

            return YuNet.from_file(weights)

        self._network = runtime.load(Blueprint(weights, build, side=None))

    def scan(
        self, pictures: Sequence[Picture], scales: Sequence[float], margin: int = 0
    ) -> list[list[Detection]]:
        """The faces in each picture, faint ones too, sought after resizing it by its scale.

        Pictures of one size share a batch. A black `margin` helps with faces at the edge.
        """
        reduced = [whole(picture, scale) for picture, scale in zip(pictures, scales, strict=True)]
        by_shape = defaultdict(list)
        for index, pixels in enumerate(reduced):
            by_shape[pixels.shape].append(index)

        found = {}
        for (height, width, _), indices in by_shape.items():
            padded = [-(-(length + 2 * margin) // 32) * 32 for length in (height, width)]
            batch = np.zeros((len(indices), *padded, 3), np.uint8)
            for canvas, index in zip(batch, indices, strict=True):
                canvas[margin : margin + height, margin : margin + width] = reduced[index]
            transforms = [
                floats([[width / w, 0, margin], [0, height / h, margin]])
                for w, h in (pictures[index].size for index in indices)
            ]
            found.update(zip(indices, self._detect(batch, transforms), strict=True))
        return [found[index] for index in range(len(pictures))]

    def near(self, places: Sequence[tuple[Picture, Floats]]) -> list[list[Detection]]:
        """The faces around each (picture, box), for a tenth of the cost of a scan."""
        if not places:
            return []
        windows = [box_window(box, _NEARBY_ZOOM_OUT, _NEARBY_SIDE) for _, box in places]
        crops = [
            warp(picture, window, _NEARBY_SIDE)
            for (picture, _), window in zip(places, windows, strict=True)
        ]
        return self._detect(np.stack(crops), windows)

    def confirm(
        self, pictures: Sequence[Picture], scans: list[list[Detection]]
    ) -> list[list[Detection]]:
        """The scans, after a closer look at their faint faces. A small profile is always faint."""
        faint = [
            [face for face in scan if face.score < CONFIDENT_SCORE][:_SECOND_CHANCES]
            for scan in scans
        ]
        places = [
            (picture, face.box)
            for picture, faces in zip(pictures, faint, strict=True)
            for face in faces
        ]
        nearby = iter(self.near(places))
        return [
            distinct(scan + [face for _ in faces for face in next(nearby)]) if faces else scan
            for scan, faces in zip(scans, faint, strict=True)
        ]

    def in_photo(self, photo: Picture) -> list[Detection]:
        """The faces of a photo, largest first, whether they fill it or stand far away."""
        longer = max(photo.size)
        scales = [_PHOTO_SIDES[0] / longer]
        scales += [
            min(1.0, side / longer)
            for smaller, side in zip(_PHOTO_SIDES, _PHOTO_SIDES[1:], strict=False)
            if longer > 1.5 * smaller
        ]
        scans = self.scan([photo] * len(scales), scales, _PHOTO_MARGIN)
        [faces] = self.confirm([photo], [distinct([face for scan in scans for face in scan])])
        confident = [face for face in faces if face.score >= CONFIDENT_SCORE]
        return sorted(confident, key=lambda face: -face.size_pixels)

    def _detect(self, batch: Pixels, transforms: list[Floats]) -> list[list[Detection]]:
        return [
            decode(cells, (batch.shape[1], batch.shape[2]), transform)
            for cells, transform in zip(self._network(batch), transforms, strict=True)
        ]


def decode(cells: Floats, shape: tuple[int, int], transform: Floats) -> list[Detection]:
    """The faces in YuNet's output for an input of `shape`, made from a picture by `transform`."""
    hits = cells[:, 0] >= _FAINTEST_SCORE
    if not hits.any():
        return []
    cells, grid = cells[hits], _grid(*shape)[hits]
    corners, strides = grid[:, :2], grid[:, 2:]
    centres = corners + cells[:, 1:3] * strides
    halves = np.exp(cells[:, 3:5]) * strides / 2
    landmarks = corners[:, None] + cells[:, 5:].reshape(-1, 5, 2) * strides[:, None]
    box_corners = np.stack([centres - halves, centres + halves], axis=1)
    points = restored(np.concatenate([box_corners, landmarks], axis=1), transform)

    faces = []
    for group in _groups(points[:, :2].reshape(-1, 4), cells[:, 0]):
        # Neighbouring cells see the same face, and their mean is steadier than the best of them.
        weights = cells[group, 0] ** 8
        mean = np.tensordot(weights / weights.sum(), points[group], axes=1)
        faces.append(Detection(mean[:2].ravel(), mean[2:], float(cells[group[0], 0])))
    return faces


def distinct(faces: list[Detection]) -> list[Detection]:
    """The surest detection of each face."""
    if len(faces) < 2:
        return faces
    boxes, scores = floats([f.box for f in faces]), floats([f.score for f in faces])
    return [faces[group[0]] for group in _groups(boxes, scores)]


def _groups(boxes: Floats, scores: Floats) -> list[list[int]]:
    """Indices of the boxes that cover each face, the surest first."""
    left = np.argsort(-scores, kind="stable")
    groups: list[list[int]] = []
    while len(left) and len(groups) < _MOST_FACES:
        same = overlaps(boxes[left[:1]], boxes[left])[0] >= _SAME_FACE_OVERLAP
        same[0] = True
        groups.append(left[same].tolist())
        left = left[~same]
    return groups


@lru_cache(maxsize=64)
def _grid(height: int, width: int) -> Floats:
    """The corner (x, y) and the stride of each cell, in the network's order."""
    levels = []
    for stride in _STRIDES:
        rows, columns = np.mgrid[0:height:stride, 0:width:stride].reshape(2, -1)
        levels.append(np.stack([columns, rows, np.full_like(rows, stride)], axis=1))
    return floats(np.concatenate(levels))
