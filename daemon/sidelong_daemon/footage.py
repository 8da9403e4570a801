"""Clips and cameras, as enrolment takes them."""

import secrets
from collections.abc import Iterator
from contextlib import closing
from math import inf
from pathlib import Path

import structlog

from sidelong_daemon.video.decoding import read_frames
from sidelong_daemon.video.source import Source
from sidelong_faces.pictures import Picture
from sidelong_gallery.portraits import Footage

_FRAMES_PER_SECOND = 4

_log = structlog.get_logger()


def clip_frames(path: Path) -> Iterator[tuple[float, Picture]]:
    """A few frames a second, each with its time."""
    return _frames(Source(str(path), path.name), inf)


def filmed(camera: Source, seconds: float) -> Footage:
    """What the camera will see, once its frames are asked for."""
    return Footage(str(camera), camera.name, secrets.token_hex(16), _frames(camera, seconds))


def _frames(source: Source, seconds: float) -> Iterator[tuple[float, Picture]]:
    with closing(read_frames(source, _FRAMES_PER_SECOND)) as frames:
        for index, frame in enumerate(frames):
            if source.live and index == 0:
                _log.info(
                    "filming: face the camera, then turn slowly to each side", seconds=seconds
                )
            if frame.seconds > seconds:
                return
            yield frame.seconds, frame.picture
