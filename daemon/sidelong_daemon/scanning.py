"""Searches frames for faces, a step ahead of the rest of the pipeline."""

from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sidelong_daemon.attention import Attention
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.feeds import Ended, Feed, Feeds
from sidelong_faces.detection import Detection, Detector

_IDLE_WAIT_SECONDS = 0.1


@dataclass(frozen=True, eq=False)
class Step:
    """A source's next frame or its end, and what a scan found if the frame was scanned."""

    feed: Feed
    item: Frame | Ended
    detections: list[Detection] | None = None


class Scanner:
    """Scans all sources' next frames in one batch while their last are being recognised."""

    def __init__(self, feeds: Feeds, detector: Detector, min_face_pixels: int) -> None:
        self._feeds = feeds
        self._detector = detector
        self._min_face_pixels = min_face_pixels
        self._attention = {feed: Attention(min_face_pixels) for feed in feeds.feeds}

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
                self._attention[feed] = Attention(self._min_face_pixels)  # Its clock starts again.
            elif (areas := self._attention[feed].areas(item)) is not None:
                due[feed] = areas
        found = dict(zip(due, self._detector.search(list(due.values())), strict=True))
        return [Step(feed, item, found.get(feed)) for feed, item in items.items()]
