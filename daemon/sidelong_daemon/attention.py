"""Decides where a camera's frames are searched for faces: where something moved."""

import math

import cv2
import numpy as np

from sidelong_daemon.video.decoding import Frame, Pace
from sidelong_faces.arrays import Pixels
from sidelong_faces.detection import Area
from sidelong_faces.pictures import Bounds, Size

_SCANS_PER_SECOND = 10 / 3
_WHOLE_FRAME_SECONDS = 2.0
"""The whole frame is searched this often, for someone who stands quite still."""
_SAME_PICTURE_SECONDS, _SAME_PICTURE_LEVELS = 10.0, 4
"""Or this often, while no cell is further than this from what the last such search saw."""
_SURVEY_SECONDS = 15.0
"""This often a camera is searched for faces too small to name, so that health can tell of them."""
_SMALLEST_DETECTABLE_PIXELS = 16
_LONGEST_SCAN_SIDE = 1024
# Small profiles are hard to detect, so what a window saves is partly spent on looking closer.
_WINDOW_MAGNIFICATION = 1.5
# Few shapes, since each costs the runtimes a preparation.
WINDOW_SIDES = (96, 128, 160, 192, 256, 320)
# Of 255. A face of the smallest size changes a few cells of the sketch by far more than noise does.
_CHANGE_OF_BRIGHTNESS = 10
_CELLS_PER_FACE = 3


class Attention:
    """Depends on the pictures alone, so that a file is always searched in the same way."""

    def __init__(self, min_face_pixels: int, *, surveys: bool = False) -> None:
        self._survey_due_seconds = 0.0 if surveys else math.inf
        self._min_face_pixels = min_face_pixels
        self._pace = Pace(_SCANS_PER_SECOND)
        self._sketch: Pixels = np.zeros((0, 0), np.uint8)
        self._whole_due_seconds = 0.0
        self._searched_sketch, self._searched_seconds = self._sketch, 0.0

    def areas(self, frame: Frame) -> list[Area] | None:
        """What to search of this frame, or None if it is not the time for a scan."""
        if not frame.analysed or not self._pace.is_due(frame.seconds):
            return None
        picture = frame.picture
        scale = min(
            _SMALLEST_DETECTABLE_PIXELS / self._min_face_pixels,
            _LONGEST_SCAN_SIDE / max(picture.size),
        )
        before, self._sketch = (
            self._sketch,
            picture.sketch(self._min_face_pixels // _CELLS_PER_FACE),
        )
        whole = Area.whole(picture, scale)
        if before.shape == self._sketch.shape and not self._whole_is_due(frame.seconds):
            changed = cv2.absdiff(before, self._sketch) >= _CHANGE_OF_BRIGHTNESS
            if frame.seconds >= self._survey_due_seconds and changed.any():
                self._survey_due_seconds = frame.seconds + _SURVEY_SECONDS
                return [Area.whole(picture, min(1, _LONGEST_SCAN_SIDE / max(picture.size)))]
            windows = _windows(
                changed.astype(np.uint8), picture.size, scale * _WINDOW_MAGNIFICATION
            )
            if windows is not None and sum(side**2 for _, side in windows) < np.prod(whole.size):
                return [Area(picture, bounds, (side, side)) for bounds, side in windows]
        self._whole_due_seconds = frame.seconds + _WHOLE_FRAME_SECONDS
        self._searched_sketch, self._searched_seconds = self._sketch, frame.seconds
        return [whole]

    def _whole_is_due(self, seconds: float) -> bool:
        if seconds < self._whole_due_seconds:
            return False
        self._whole_due_seconds = seconds + _WHOLE_FRAME_SECONDS
        drift = int(cv2.absdiff(self._searched_sketch, self._sketch).max())
        waited_seconds = seconds - self._searched_seconds
        return drift > _SAME_PICTURE_LEVELS or waited_seconds >= _SAME_PICTURE_SECONDS


def _windows(changed: Pixels, size: Size, scale: float) -> list[tuple[Bounds, int]] | None:
    """A square round each patch of change, and its side once reduced; None if one is too large."""
    patches = cv2.connectedComponentsWithStats(cv2.dilate(changed, np.ones((3, 3), np.uint8)))[2][
        1:, :4
    ]
    windows = []
    for left, top, width, height in (patches * size[0] / changed.shape[1]).tolist():
        side = next((side for side in WINDOW_SIDES if side >= scale * max(width, height)), None)
        if side is None or side / scale > min(size):
            return None
        extent = 2 * int(side / scale / 2)
        x, y = (
            2 * int(min(max(middle - extent / 2, 0), length - extent) / 2)
            for middle, length in zip((left + width / 2, top + height / 2), size, strict=True)
        )
        windows.append(((x, y, x + extent, y + extent), side))
    return windows
