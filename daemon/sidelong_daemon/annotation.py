"""Draws what the pipeline believes onto a copy of the video."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sidelong_daemon.marks import marks_of
from sidelong_daemon.pipeline import Observer
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.encoding import write_clip
from sidelong_daemon.watch import Watch
from sidelong_faces.arrays import Pixels
from sidelong_faces.pictures import whole

_COLOURS = {"named": (70, 220, 110), "unknown": (255, 190, 60), "unused": (150, 150, 150)}


@contextmanager
def annotator(path: Path) -> Iterator[Observer]:
    """An observer for one source, which writes its frames to `path`."""
    with write_clip(path) as writer:
        yield lambda frame, watch: writer.write(annotated(frame, watch), frame.seconds)


def annotated(frame: Frame, watch: Watch) -> Pixels:
    """The frame with a box on each face: green if named, amber if not, grey if not looked at."""
    image = Image.fromarray(whole(frame.picture))
    draw, font = ImageDraw.Draw(image), _font(max(13, image.height // 42))
    for mark in marks_of(watch, frame.seconds):
        (left, _, _, bottom), colour = mark.box, _COLOURS[mark.state]
        draw.rectangle(mark.box, outline=colour, width=2)
        draw.multiline_text(
            (left, bottom + 3),
            "\n".join(mark.caption),
            colour,
            font,
            stroke_width=2,
            stroke_fill="black",
        )
    return np.asarray(image)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font knows Latin letters only, so the system's is preferred."""
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)
    except OSError:
        return ImageFont.load_default(size)
