"""Pictures that give up only the pixels asked for, and the one warp that samples them.

Coordinates run from the top left corner of the upright picture, with pixel centres at whole
numbers.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from sidelong_faces.arrays import Floats, Pixels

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


def warp(picture: Picture, transform: Floats, side: int) -> Pixels:
    """A square crop, black outside the picture. `transform` (2, 3) maps picture to crop."""
    inverse = np.asarray(cv2.invertAffineTransform(transform.astype(np.float64)), np.float64)
    corners = inverse @ np.array([[0, side, 0, side], [0, 0, side, side], [1, 1, 1, 1]])
    width, height = picture.size
    # Even bounds keep a video frame's half-size colour planes in step with its brightness.
    left, top = (max(0, 2 * math.floor(low / 2) - 2) for low in corners.min(axis=1))
    right, bottom = (2 * math.ceil(high / 2) + 2 for high in corners.max(axis=1))
    right, bottom = min(right, width), min(bottom, height)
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
