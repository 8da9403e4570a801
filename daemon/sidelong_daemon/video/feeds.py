"""A decoding thread for each source, and the place where their frames wait."""

import threading
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field
from types import TracebackType
from typing import Self

import structlog

from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.decoding import Frame, read_frames
from sidelong_daemon.video.source import Source

ANALYSED_PER_SECOND = 10
_FILE_READ_AHEAD = 6
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 10.0
_PARTING_SECONDS = 1.0

_log = structlog.get_logger()


@dataclass(frozen=True)
class Ended:
    """A source's frames have stopped: for good if it is a file, else until it reconnects."""

    error: Exception | None


@dataclass(eq=False)
class Feed:
    """One source's queue and counts."""

    source: Source
    waiting: deque[Frame | Ended] = field(default_factory=deque)
    dropped_frames: int = 0
    finished: bool = False


class Feeds:
    """Owns the decoding threads. A camera keeps only its newest frame; a file loses none."""

    def __init__(self, sources: list[Source], *, every_frame: bool = False) -> None:
        self.feeds = [Feed(source) for source in sources]
        self._every_frame = every_frame
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._read, args=(feed,), name="decoder", daemon=True)
            for feed in self.feeds
        ]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stopping.set()
        with self._changed:
            self._changed.notify_all()
        # Nothing can interrupt a read from a silent camera, so such a thread is left behind.
        for thread in self._threads:
            thread.join(_PARTING_SECONDS / len(self._threads))

    def take(self, timeout_seconds: float) -> list[dict[Feed, Frame | Ended]] | None:
        """All that is waiting, in rounds of one item a source; None once all have finished."""
        with self._changed:
            self._changed.wait_for(
                lambda: any(feed.waiting for feed in self.feeds) or self._all_finished(),
                timeout_seconds,
            )
            taken = []
            while items := {feed: feed.waiting.popleft() for feed in self.feeds if feed.waiting}:
                taken.append(items)
            self._changed.notify_all()
            return None if not taken and self._all_finished() else taken

    def _all_finished(self) -> bool:
        return all(feed.finished for feed in self.feeds)

    def _read(self, feed: Feed) -> None:
        retry_seconds = _FIRST_RETRY_SECONDS
        every_frame = self._every_frame and not feed.source.live
        while not feed.finished and not self._stopping.is_set():
            failure = None
            try:
                with closing(
                    read_frames(feed.source, ANALYSED_PER_SECOND, every_frame=every_frame)
                ) as frames:
                    for frame in frames:
                        if self._stopping.is_set():
                            return
                        self._put(feed, frame)
                        retry_seconds = _FIRST_RETRY_SECONDS
            except Exception as error:  # noqa: BLE001 - Whoever takes `Ended` deals with it.
                failure = error
            retry = feed.source.live and isinstance(failure, VideoError)
            self._put(feed, Ended(failure), last=not retry)
            if retry:
                _log.warning("camera unavailable", cause=str(failure), retry_seconds=retry_seconds)
                self._stopping.wait(retry_seconds)
                retry_seconds = min(2 * retry_seconds, _LAST_RETRY_SECONDS)

    def _put(self, feed: Feed, item: Frame | Ended, *, last: bool = False) -> None:
        with self._changed:
            if feed.source.live and feed.waiting and isinstance(feed.waiting[-1], type(item)):
                feed.waiting.pop()
                feed.dropped_frames += isinstance(item, Frame)
            self._changed.wait_for(
                lambda: len(feed.waiting) < _FILE_READ_AHEAD or self._stopping.is_set()
            )
            feed.waiting.append(item)
            feed.finished = last
            self._changed.notify_all()
