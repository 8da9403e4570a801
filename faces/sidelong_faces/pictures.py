"""Pictures that give up only the pixels asked for, and the one warp that samples them.

Coordinates run from the top left corner of the upright picture, with pixel centres at whole
numbers.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from sidelong_faces.arrays import Floats, Pixels, floats
from sidelong_faces.cuts import Planar

Size = tuple[int, int]
"""Width and height."""

Bounds = tuple[int, int, int, int]
"""Left, top, right and bottom, the last two exclusive."""


class Picture(Protocol):
    """A photo or a video frame, upright."""

    @property
    def size(self) -> Size:
        """Width and height in pixels."""

    def region(self, bounds: Bounds, size: Size) -> Pixels:
        """The part inside `bounds`, which lie within the picture, resized to `size`."""


@dataclass(frozen=True, eq=False)
class RgbPicture:
    """A picture that is already in memory as RGB."""

    pixels: Pixels

    def __post_init__(self) -> None:
        if self.pixels.dtype != np.uint8 or self.pixels.shape[2:] != (3,):
            found = f"{self.pixels.dtype} {self.pixels.shape}"
            raise ValueError(f"expected RGB bytes of shape (height, width, 3), got {found}")

    @property
    def size(self) -> Size:
        """Width and height in pixels."""
        return self.pixels.shape[1], self.pixels.shape[0]

    def region(self, bounds: Bounds, size: Size) -> Pixels:
        """The part inside `bounds`, resized to `size`."""
        left, top, right, bottom = bounds
        return resize(self.pixels[top:bottom, left:right], size)


@dataclass(eq=False)
class YuvPicture(Planar):
    """A video frame, which converts to RGB only the pixels that are asked for."""

    planes: list[Pixels]
    to_rgb: Floats

    @property
    def size(self) -> Size:
        """Width and height in pixels."""
        height, width = self.planes[0].shape
        return width, height

    def region(self, bounds: Bounds, size: Size) -> Pixels:
        """The part inside `bounds`, resized to `size` before its colours are converted."""
        yuv = cv2.merge([resize(part, size) for part in self.planes_within(bounds)])
        return np.asarray(cv2.transform(yuv, self.to_rgb))

    def planes_within(self, bounds: Bounds) -> list[Pixels]:
        """Views of the planes."""
        left, top, right, bottom = bounds
        luma, *chroma = self.planes
        halved = np.s_[top // 2 : (bottom + 1) // 2, left // 2 : (right + 1) // 2]
        return [luma[top:bottom, left:right], *(plane[halved] for plane in chroma)]

    def sketch(self, cell_pixels: int) -> Pixels:
        """The brightness of each square cell, roughly: enough to tell that something has moved."""
        stride = max(1, cell_pixels // 4)
        width, height = (max(1, length // cell_pixels) for length in self.size)
        return resize(np.ascontiguousarray(self.planes[0][::stride, ::stride]), (width, height))


@dataclass(frozen=True, eq=False)
class _LateCrop:
    source: YuvPicture
    transform: Floats
    size: Size

    def region(self, bounds: Bounds, size: Size) -> Pixels:
        return RgbPicture(warp(self.source, self.transform, self.size[0])).region(bounds, size)


def cropped(picture: Picture, transform: Floats, side: int) -> Picture:
    """A square crop that lets go of the rest of the picture.

    Most crops of a frame are never looked at, so their pixels are only copied until one is.
    """
    if not isinstance(picture, YuvPicture):
        return RgbPicture(warp(picture, transform, side))
    bounds = _reach(picture, _inverse(transform), side)
    part = YuvPicture([plane.copy() for plane in picture.planes_within(bounds)], picture.to_rgb)
    return _LateCrop(
        part, floats(transform @ [[1, 0, bounds[0]], [0, 1, bounds[1]], [0, 0, 1]]), (side, side)
    )


def resize(pixels: Pixels, size: Size) -> Pixels:
    """Resize without aliasing. Repeated halving is several times faster than an area filter."""
    while pixels.shape[1] > 2 * size[0] and pixels.shape[0] > 2 * size[1]:
        pixels = np.asarray(cv2.resize(pixels, (pixels.shape[1] // 2, pixels.shape[0] // 2)))
    return np.asarray(cv2.resize(pixels, size))


def whole(picture: Picture, scale: float = 1.0) -> Pixels:
    """All of the picture, resized by `scale`."""
    width, height = picture.size
    size = max(1, round(width * scale)), max(1, round(height * scale))
    return picture.region((0, 0, width, height), size)


def _reach(picture: Picture, inverse: NDArray[np.float64], side: int) -> Bounds:
    """The part of the picture that a crop shows. It may be empty."""
    corners = inverse @ np.array([[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])
    (xs, ys), (width, height) = corners.tolist(), picture.size
    # Even bounds keep a video frame's half-size colour planes in step with its brightness.
    left, top = (max(0, 2 * math.floor(min(each) / 2) - 2) for each in (xs, ys))
    right, bottom = (2 * math.ceil(max(each) / 2) + 2 for each in (xs, ys))
    return left, top, min(right, width), min(bottom, height)


def _inverse(transform: Floats) -> NDArray[np.float64]:
    return np.asarray(cv2.invertAffineTransform(transform.astype(np.float64)), np.float64)


def warp(picture: Picture, transform: Floats, side: int) -> Pixels:
    """A square crop, black outside the picture. `transform` (2, 3) maps picture to crop."""
    inverse = _inverse(transform)
    left, top, right, bottom = _reach(picture, inverse, side)
    if right <= left or bottom <= top:
        return np.zeros((side, side, 3), np.uint8)

    # Bilinear sampling aliases once it skips pixels, so a large region is shrunk first.
    shrink = min(1.0, 1.5 * math.hypot(*transform[:, 0]))
    extent = np.array([right - left, bottom - top])
    size = np.maximum(1, np.round(extent * shrink))
    region = picture.region((left, top, right, bottom), (int(size[0]), int(size[1])))
    inverse[:, 2] += 0.5 - np.array([left, top])
    inverse *= (size / extent)[:, None]
    inverse[:, 2] -= 0.5
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(region, inverse, (side, side), flags=flags))


@dataclass(frozen=True, eq=False)
class Window:
    """A square `Cut`."""

    picture: Picture
    transform: Floats
    shown: Floats | None = None

    def draw(self, canvas: Pixels) -> None:
        """Make it on the CPU."""
        canvas[:] = warp(self.picture, self.transform, len(canvas))
        if self.shown is not None:
            rows = canvas.reshape(len(canvas), -1)
            rows[:] = rows * self.shown.repeat(3)


def mirrored(pixels: Pixels) -> Pixels:
    """Left and right exchanged, for one picture or a batch."""
    return np.ascontiguousarray(pixels[..., ::-1, :])
