"""Searches whole frames for faces, a step ahead of the rest of the pipeline."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from sidelong_daemon.video.decoding import Frame, Pace
from sidelong_daemon.video.feeds import Ended, Feed, Feeds
from sidelong_faces.arrays import Pixels
from sidelong_faces.detection import CONFIDENT_SCORE, Detection, Detector
from sidelong_faces.pictures import Picture

SCANS_PER_SECOND = 10 / 3
_SMALLEST_DETECTABLE_PIXELS = 16
_LONGEST_SCAN_SIDE = 1024
_STILL_SCENE_SECONDS = 2.0
# Of 255. A face of the smallest size changes a few cells of the sketch by far more than noise does.
_CHANGE_OF_BRIGHTNESS = 10
_SKETCH_CELLS_PER_FACE = 3
_IDLE_WAIT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Step:
    """A source's next frame or its end, and what a scan found if the frame was scanned."""

    feed: Feed
    item: Frame | Ended
    detections: list[Detection] | None = None


class _Schedule:
    """Scans a few frames a second, and far fewer while a scene is empty and nothing in it changes."""

    def __init__(self, min_face_pixels: int) -> None:
        self._pace = Pace(SCANS_PER_SECOND)
        self._cell_pixels = min_face_pixels // _SKETCH_CELLS_PER_FACE
        self._empty_scene: tuple[float, Pixels] | None = None

    def is_due(self, frame: Frame) -> bool:
        if not frame.analysed or not self._pace.is_due(frame.seconds):
            return False
        if self._empty_scene is None:
            return True
        seconds, before = self._empty_scene
        now = frame.picture.sketch(self._cell_pixels)
        return (
            frame.seconds - seconds >= _STILL_SCENE_SECONDS
            or now.shape != before.shape
            or np.abs(now.astype(np.int16) - before).max() >= _CHANGE_OF_BRIGHTNESS
        )

    def scanned(self, frame: Frame, found: list[Detection]) -> None:
        self._empty_scene = None
        if all(face.score < CONFIDENT_SCORE for face in found):
            self._empty_scene = frame.seconds, frame.picture.sketch(self._cell_pixels)


class Scanner:
    """What is scanned depends on the pictures alone, so a file always gives the same detections."""

    def __init__(self, feeds: Feeds, detector: Detector, min_face_pixels: int) -> None:
        self._feeds = feeds
        self._detector = detector
        self._min_face_pixels = min_face_pixels
        self._schedules = {feed: _Schedule(min_face_pixels) for feed in feeds.feeds}

    def rounds(self) -> Generator[list[Step]]:
        """Lists with at most one step of each source, which are empty while all is quiet."""
        with ThreadPoolExecutor(1, "scanner") as worker:
            upcoming = worker.submit(self._next_rounds)
            while (ready := upcoming.result()) is not None:
                upcoming = worker.submit(self._next_rounds)
                yield from ready or [[]]

    def _next_rounds(self) -> list[list[Step]] | None:
        taken = self._feeds.take(_IDLE_WAIT_SECONDS)
        return None if taken is None else [self._scanned(items) for items in taken]

    def _scanned(self, items: dict[Feed, Frame | Ended]) -> list[Step]:
        due = {}
        for feed, item in items.items():
            if isinstance(item, Ended):
                self._schedules[feed] = _Schedule(self._min_face_pixels)  # Its clock starts again.
            elif self._schedules[feed].is_due(item):
                due[feed] = item
        pictures = [frame.picture for frame in due.values()]
        scans = self._detector.scan(pictures, [self._scale(picture) for picture in pictures])
        found = dict(zip(due, self._detector.confirm(pictures, scans), strict=True))
        for feed, detections in found.items():
            self._schedules[feed].scanned(due[feed], detections)
        return [Step(feed, item, found.get(feed)) for feed, item in items.items()]

    def _scale(self, picture: Picture) -> float:
        enough = _SMALLEST_DETECTABLE_PIXELS / self._min_face_pixels
        return min(enough, _LONGEST_SCAN_SIDE / max(picture.size))
