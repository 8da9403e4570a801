"""Notices a camera that still sends frames, but no longer shows anything."""

from typing import Literal

import numpy as np

from sidelong_daemon.video.decoding import Frame
from sidelong_faces.arrays import Pixels

Condition = Literal["up", "down", "frozen", "flat"]

# An encoder repeats a still scene exactly until its next key frame, which may be many seconds off.
FROZEN_SECONDS = 60.0
FLAT_SECONDS = 5.0
_FLAT_SPREAD = 2.0
_CELLS_ACROSS = 96


class PictureMonitor:
    """Looks at one frame a second."""

    def __init__(self) -> None:
        self.condition: Condition = "down"
        self._sketch: Pixels | None = None
        self._looked = self._changed = self._detailed = 0.0

    def see(self, frame: Frame) -> None:
        """Take in the camera's latest frame."""
        seconds = frame.seconds
        if self._sketch is not None and seconds - self._looked < 1:
            return
        before, self._looked = self._sketch, seconds
        self._sketch = frame.picture.sketch(max(1, frame.picture.size[0] // _CELLS_ACROSS))
        if before is None or not np.array_equal(before, self._sketch):
            self._changed = seconds
        if before is None or self._sketch.std() >= _FLAT_SPREAD:
            self._detailed = seconds
        if seconds - self._detailed >= FLAT_SECONDS:
            self.condition = "flat"
        else:
            self.condition = "frozen" if seconds - self._changed >= FROZEN_SECONDS else "up"

    def lose(self) -> None:
        """The frames have stopped."""
        self.condition, self._sketch = "down", None
