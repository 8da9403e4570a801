"""Estimates how many cameras a box can take, by timing each kind of work on it."""

import os
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from sidelong_daemon.attention import Attention
from sidelong_daemon.video.decoding import read_frames
from sidelong_daemon.video.encoding import write_clip
from sidelong_daemon.video.feeds import ANALYSED_PER_SECOND
from sidelong_daemon.video.source import Source
from sidelong_faces.analyser import Analyser
from sidelong_faces.arrays import floats
from sidelong_faces.detection import Detection
from sidelong_faces.geometry import ALIGNED_LANDMARKS
from sidelong_faces.pictures import resize

_SIZE, _FRAMES_PER_SECOND = (1280, 720), 25
# What one person after another, each two seconds in view, asks for in each second.
_LOOKS_PER_SECOND = 4
_HEADROOM = 0.7
_TIMING_SECONDS = 0.5
_MOST_THREADS = 4  # Beyond these, Python's own work is the limit.


def cameras_that_fit(analyser: Analyser, min_face_pixels: int) -> tuple[int, int]:
    """720p cameras at 25 frames a second: if all have people passing, and if all are quiet."""
    with tempfile.TemporaryDirectory() as scratch:
        busy, quiet = (_second_of_video(Path(scratch, f"{step}.mp4"), step) for step in (4, 0))
        face = Detection(floats([300, 200, 400, 310]), floats(ALIGNED_LANDMARKS + 290), 1)

        def watch(source: Source, looks: int) -> None:
            attention = Attention(min_face_pixels)
            for index, frame in enumerate(read_frames(source, ANALYSED_PER_SECOND)):
                analyser.detector.search([attention.areas(frame) or []])
                if index < looks:
                    analyser.detector.near([(frame.picture, face.box)] * 2)
                    analyser.looks([analyser.refiner.refine([(frame.picture, face)])[0].face])

        return _per_second(lambda: watch(busy, _LOOKS_PER_SECOND)), _per_second(
            lambda: watch(quiet, 0)
        )


def _second_of_video(path: Path, pixels_per_frame: int) -> Source:
    random = np.random.default_rng(0)
    room = resize(random.integers(0, 256, (90, 160, 3), np.uint8), _SIZE)
    with write_clip(path) as writer:
        for index in range(_FRAMES_PER_SECOND):
            writer.write(
                np.roll(room, index * pixels_per_frame, axis=1), index / _FRAMES_PER_SECOND
            )
    return Source.at(str(path))


def _per_second(work: Callable[[], None]) -> int:
    work()
    threads, started = min(len(os.sched_getaffinity(0)), _MOST_THREADS), time.perf_counter()

    def repeat(_: int) -> int:
        times = 0
        while time.perf_counter() - started < _TIMING_SECONDS:
            work()
            times += 1
        return times

    with ThreadPoolExecutor(threads) as pool:
        return int(
            _HEADROOM * sum(pool.map(repeat, range(threads))) / (time.perf_counter() - started)
        )
