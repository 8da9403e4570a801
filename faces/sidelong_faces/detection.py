"""Finds faces with YuNet: in whole frames, near known faces, and in photos."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.cuts import Cuts
from sidelong_faces.geometry import box_window, overlaps, restored
from sidelong_faces.pictures import Bounds, Picture, Size, Window
from sidelong_faces.runtime import Blueprint, Runtime

if TYPE_CHECKING:
    from torch import nn

CONFIDENT_SCORE = 0.6
"""YuNet's usual 0.9 misses a third of all profiles; this misses one in a hundred."""

_FAINTEST_SCORE = 0.2
_SECOND_CHANCES = 12
_SAME_FACE_OVERLAP = 0.5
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

    @cached_property
    def centre(self) -> Floats:
        """The middle of the box."""
        return floats((self.box[:2] + self.box[2:]) / 2)

    @cached_property
    def size_pixels(self) -> float:
        """The longer side of the box, which unlike its width holds steady as a head turns."""
        return float((self.box[2:] - self.box[:2]).max())


@dataclass(frozen=True, eq=False)
class Area:
    """A `Cut`: a part of a picture to search, and the size to which it is first reduced."""

    picture: Picture
    bounds: Bounds
    size: Size
    margin: int = 0
    """Of black, which helps with a face at the edge."""
    shown = None

    @classmethod
    def whole(cls, picture: Picture, scale: float, margin: int = 0) -> Area:
        """All of a picture."""
        width, height = (max(1, round(length * scale)) for length in picture.size)
        return cls(picture, (0, 0, *picture.size), (width, height), margin)

    @property
    def input_shape(self) -> tuple[int, int]:
        """The height and width of the network's input, in multiples of its largest stride."""
        width, height = (-(-(length + 2 * self.margin) // 32) * 32 for length in self.size)
        return height, width

    @property
    def transform(self) -> Floats:
        """From the picture to the network's input."""
        left, top, right, bottom = self.bounds
        across, down = self.size[0] / (right - left), self.size[1] / (bottom - top)
        x, y = (
            self.margin - 0.5 - scale * (edge - 0.5)
            for scale, edge in ((across, left), (down, top))
        )
        return floats([[across, 0, x], [0, down, y]])

    def draw(self, canvas: Pixels) -> None:
        """Put the pixels on a black canvas of `input_shape`."""
        (width, height), margin = self.size, self.margin
        canvas[margin : margin + height, margin : margin + width] = self.picture.region(
            self.bounds, self.size
        )


class Detector:
    """YuNet and the decoding of its output. Any thread may call it."""

    def __init__(self, weights: Path, runtime: Runtime) -> None:
        def build() -> nn.Module:
            from sidelong_faces.networks.yunet import YuNet

            return YuNet.from_file(weights)

        self._network = runtime.load(Blueprint(weights, build, side=None))

    def prepare(self, sides: Sequence[int]) -> None:
        """Run once on each size of square, and on an oblong, so that no frame waits for that."""
        for shape in [(side, side) for side in (_NEARBY_SIDE, *sides)] + [(32, 64)]:
            self._network(np.zeros((1, *shape, 3), np.uint8))

    def search(self, pictures: Sequence[Sequence[Area]]) -> list[list[Detection]]:
        """The faces in each picture's areas, faint ones too. Areas of one shape share a batch."""
        by_shape = defaultdict(list)
        for index, areas in enumerate(pictures):
            for area in areas:
                by_shape[area.input_shape].append((index, area))
        scans: list[list[Detection]] = [[] for _ in pictures]
        for shape, members in by_shape.items():
            batch = Cuts([area for _, area in members], shape)
            for (index, _), found in zip(members, self._detect(batch), strict=True):
                scans[index] += found

        # A small profile is always faint. It gets a second chance, at a size that suits YuNet.
        scans = [distinct(scan) for scan in scans]
        faint = [
            (index, face)
            for index, scan in enumerate(scans)
            for face in [face for face in scan if face.score < CONFIDENT_SCORE][:_SECOND_CHANCES]
        ]
        nearby = self.near([(pictures[index][0].picture, face.box) for index, face in faint])
        for (index, _), found in zip(faint, nearby, strict=True):
            scans[index] += found
        return [distinct(scan) for scan in scans] if faint else scans

    def near(self, places: Sequence[tuple[Picture, Floats]]) -> list[list[Detection]]:
        """The faces around each (picture, box), for a tenth of the cost of a scan."""
        if not places:
            return []
        windows = [
            Window(picture, box_window(box, _NEARBY_ZOOM_OUT, _NEARBY_SIDE))
            for picture, box in places
        ]
        return self._detect(Cuts(windows, (_NEARBY_SIDE, _NEARBY_SIDE)))

    def in_photo(self, photo: Picture) -> list[Detection]:
        """The faces of a photo, largest first, whether they fill it or stand far away."""
        longer = max(photo.size)
        scales = [_PHOTO_SIDES[0] / longer]
        scales += [
            min(1.0, side / longer)
            for smaller, side in pairwise(_PHOTO_SIDES)
            if longer > 1.5 * smaller
        ]
        [faces] = self.search([[Area.whole(photo, scale, _PHOTO_MARGIN) for scale in scales]])
        confident = [face for face in faces if face.score >= CONFIDENT_SCORE]
        return sorted(confident, key=lambda face: -face.size_pixels)

    def _detect(self, batch: Cuts) -> list[list[Detection]]:
        return [
            decode(cells, batch.shape, cut.transform)
            for cells, cut in zip(self._network(batch), batch.cuts, strict=True)
        ]


def decode(cells: Floats, shape: tuple[int, int], transform: Floats) -> list[Detection]:
    """The faces in YuNet's output for an input of `shape`, made from a picture by `transform`."""
    hits = np.flatnonzero(cells[:, 0] >= _FAINTEST_SCORE)
    if not len(hits):
        return []
    cells, grid = cells[hits], _grid(*shape)[hits]
    halves = np.exp(cells[:, 3:5]) / 2
    in_strides = np.hstack([cells[:, 1:3] - halves, cells[:, 1:3] + halves, cells[:, 5:]]).reshape(
        -1, 7, 2
    )
    points = restored(grid[:, None, :2] + in_strides * grid[:, None, 2:], transform).reshape(-1, 14)

    faces = []
    for group in _groups(points[:, :4], cells[:, 0]):
        # Neighbouring cells see the same face, and their mean is steadier than the best of them.
        weights = cells[group, 0] ** 8
        mean = (weights / weights.sum()) @ points[group]
        faces.append(Detection(mean[:4], mean[4:].reshape(5, 2), float(cells[group[0], 0])))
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
