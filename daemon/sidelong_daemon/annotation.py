"""Draws what the pipeline believes onto a copy of the video."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sidelong_daemon.passage import Passage
from sidelong_daemon.pipeline import Observer
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.encoding import write_clip
from sidelong_daemon.watch import Watch
from sidelong_faces.arrays import Pixels
from sidelong_faces.pictures import whole

_NAMED, _UNNAMED, _UNUSED = (70, 220, 110), (255, 190, 60), (150, 150, 150)


@contextmanager
def annotator(path: Path) -> Iterator[Observer]:
    """An observer for one source, which writes its frames to `path`."""
    with write_clip(path) as writer:
        yield lambda frame, watch: writer.write(annotated(frame, watch), frame.seconds)


def annotated(frame: Frame, watch: Watch) -> Pixels:
    """The frame with a box on each face: green if named, amber if not, grey if not looked at."""
    image = Image.fromarray(whole(frame.picture))
    draw, font = ImageDraw.Draw(image), _font(max(13, image.height // 42))
    for trail in watch.tracker.trails:
        if trail.missed:
            continue
        passage = watch.passages.on(trail)
        left, top, right, bottom = trail.box_at(frame.seconds).tolist()
        colour = (
            _UNUSED
            if passage is None
            else _NAMED
            if passage.named and not passage.doubts
            else _UNNAMED
        )
        draw.rectangle((left, top, right, bottom), outline=colour, width=2)
        if passage:
            draw.multiline_text(
                (left, bottom + 3),
                _caption(passage),
                colour,
                font,
                stroke_width=2,
                stroke_fill="black",
            )
    return np.asarray(image)


def _caption(passage: Passage) -> str:
    named = None if passage.doubts else passage.named
    yaw = f"yaw {passage.latest.look.pose.yaw_degrees:+.0f}°"
    if named:
        return f"{named.person.name} {named.score:.1f}\n{yaw}, {named.role}"
    return f"unknown {passage.id[:4]}\n{yaw}"


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    """Pillow's own font knows Latin letters only, so the system's is preferred."""
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)
    except OSError:
        return ImageFont.load_default(size)
