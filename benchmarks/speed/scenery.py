"""Made-up clips of a noisy, textured room, with nobody, one person or a crowd walking through."""

from pathlib import Path

import av
import numpy as np

from sidelong_faces.arrays import Pixels
from sidelong_faces.photos import read_photo
from sidelong_faces.pictures import resize

SCENES = {"empty": 0, "one person": 1, "crowd": 8}
_RATE, _CROSSING_SECONDS = 25, 5
_FIGURE_SHARE = 1 / 7


def compose(path: Path, photos: list[Path], height: int, seconds: float) -> Path:
    """Each photo crosses a lane of its own. They fill the same share of the picture at any size."""
    random, width = np.random.default_rng(0), height * 16 // 9
    room = resize(random.integers(60, 190, (27, 48, 3), np.uint8), (width, height))
    side = round(_FIGURE_SHARE * height * 1.2)
    figures = [resize(read_photo(photo).pixels, (side * 4 // 5, side)) for photo in photos]
    grain = random.integers(0, 5, (2 * height, width, 1), np.uint8).repeat(3, axis=2)
    with av.open(path, "w") as container:
        options = {"preset": "ultrafast", "coder": "cabac", "crf": "26", "g": "50"}
        stream = container.add_stream("libx264", _RATE, options)
        stream.codec_context.width, stream.codec_context.height = width, height
        for index in range(round(seconds * _RATE)):
            frame = room.copy()
            for lane, figure in enumerate(figures):
                way = (index / _RATE / _CROSSING_SECONDS + lane // 4 / 2 + lane / 9) % 1
                _paste(frame, figure, round(way * (width - side)), (lane % 4) * height // 4)
            top = int(random.integers(height))
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame + grain[top : top + height]))
            )
        container.mux(stream.encode(None))
    return path


def _paste(frame: Pixels, figure: Pixels, left: int, top: int) -> None:
    frame[top : top + len(figure), left : left + figure.shape[1]] = figure.clip(0, 250)
