"""Searches frames for faces, a step ahead of the rest of the pipeline."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from sidelong_daemon.attention import Attention
from sidelong_daemon.clock import uptime
from sidelong_daemon.stopwatch import Stopwatch
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.feeds import Ended, Feed, Feeds
from sidelong_faces.detection import Detection, Detector

_IDLE_WAIT_SECONDS = 0.1
# A frame ages through two rounds, so a busy box serves fewer cameras in each.
_LONGEST_ROUND_SECONDS, _FEWEST_CAMERAS = 0.15, 2


@dataclass(frozen=True, eq=False)
class Step:
    """A source's next frame or its end, and what a scan found if the frame was scanned."""

    feed: Feed
    item: Frame | Ended
    detections: list[Detection] | None = None


class Scanner:
    """Scans all sources' next frames in one batch while their last are being recognised."""

    def __init__(self, feeds: Feeds, detector: Detector, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch
        self._feeds = feeds
        self._detector = detector
        self._attention: WeakKeyDictionary[Feed, Attention] = WeakKeyDictionary()

    def rounds(self) -> Generator[list[Step]]:
        """Lists with at most one step of each source, without end; empty while all is quiet."""
        with ThreadPoolExecutor(1, "scanner") as worker:
            cameras = _FEWEST_CAMERAS
            upcoming = worker.submit(self._next_rounds, cameras)
            while True:
                ready, upcoming = upcoming.result(), worker.submit(self._next_rounds, cameras)
                for steps in ready or [[]]:
                    began = uptime()
                    yield steps
                    if uptime() - began > _LONGEST_ROUND_SECONDS:
                        cameras = max(_FEWEST_CAMERAS, cameras // 2)
                    elif len(steps) >= cameras:
                        cameras += 1

    def _next_rounds(self, most_cameras: int) -> list[list[Step]]:
        rounds = self._feeds.take(_IDLE_WAIT_SECONDS, most_cameras)
        with self._stopwatch.timing("scan"):
            return [self._scanned(items) for items in rounds]

    def _scanned(self, items: dict[Feed, Frame | Ended]) -> list[Step]:
        due = {}
        for feed, item in items.items():
            if isinstance(item, Ended) or feed not in self._attention:  # Its clock starts again.
                self._attention[feed] = Attention(
                    feed.source.min_face_pixels, surveys=feed.source.live
                )
            if isinstance(item, Frame) and (areas := self._attention[feed].areas(item)) is not None:
                due[feed] = areas
        found = dict(zip(due, self._detector.search(list(due.values())), strict=True))
        return [Step(feed, item, found.get(feed)) for feed, item in items.items()]
