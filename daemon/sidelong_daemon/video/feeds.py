"""A decoding thread for each source, and the place where their frames wait."""

import math
import os
import threading
import time
from collections import deque
from contextlib import closing
from dataclasses import dataclass, field

import structlog

from sidelong_daemon.clock import uptime
from sidelong_daemon.errors import VideoError
from sidelong_daemon.video.decoding import Frame, Tally, read_frames
from sidelong_daemon.video.source import Source

ANALYSED_PER_SECOND = 10
# For all files together: thirty frames of 720p. It keeps the cores busy as faces come and go.
_READ_AHEAD_PIXELS = 30 * 1280 * 720
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 0.5, 10.0
_PARTING_SECONDS = 1.0
# On an overloaded box it is better to skip frames undecoded than to decode them for nobody.
_CAMERA_NICENESS = 5

_log = structlog.get_logger()


@dataclass(frozen=True)
class Ended:
    """A source's frames have stopped: for good, or until a camera reconnects."""

    error: Exception | None
    for_good: bool


@dataclass(eq=False)
class Feed:
    """One source's queue and counts."""

    source: Source
    waiting: deque[Frame | Ended] = field(default_factory=deque)
    tally: Tally = field(default_factory=Tally)
    outages: int = 0
    taken_uptime: float = 0
    finished: threading.Event = field(default_factory=threading.Event)


class Feeds:
    """Owns the decoding threads. A camera keeps only its newest frame; a file loses none."""

    def __init__(self, *, every_frame: bool = False) -> None:
        self._every_frame = every_frame
        self._threads: dict[Feed, threading.Thread] = {}
        self._changed = threading.Condition()

    def add(self, source: Source) -> Feed:
        """Start reading a source."""
        feed = Feed(source)
        with self._changed:
            self._threads[feed] = threading.Thread(
                target=self._read, args=(feed,), name="decoder", daemon=True
            )
            self._threads[feed].start()
        return feed

    def remove(self, feed: Feed) -> None:
        """Stop reading it. Its thread may linger: nothing interrupts a silent camera's read."""
        with self._changed:
            feed.finished.set()
            self._threads.pop(feed, None)
            self._changed.notify_all()

    def close(self) -> None:
        """Stop all, and give their threads a moment to hang up."""
        threads, deadline = dict(self._threads), time.monotonic() + _PARTING_SECONDS
        for feed in threads:
            self.remove(feed)
        for thread in threads.values():
            thread.join(max(0, deadline - time.monotonic()))

    def take(
        self, timeout_seconds: float, most_cameras: int | None = None
    ) -> list[dict[Feed, Frame | Ended]]:
        """What is waiting, in rounds of one item a source. Cameras beyond the most take turns."""
        with self._changed:
            self._changed.wait_for(
                lambda: any(feed.waiting for feed in self._threads), timeout_seconds
            )
            ready = [feed for feed in self._threads if feed.waiting]
            cameras = sorted((f for f in ready if f.source.live), key=lambda f: f.taken_uptime)
            chosen = cameras[:most_cameras] + [feed for feed in ready if not feed.source.live]
            for feed in chosen:
                feed.taken_uptime = uptime()
            taken = []
            while items := {feed: feed.waiting.popleft() for feed in chosen if feed.waiting}:
                taken.append(items)
            self._changed.notify_all()
            return taken

    def _read(self, feed: Feed) -> None:
        source, retry_seconds = feed.source, _FIRST_RETRY_SECONDS
        if source.live:
            os.nice(_CAMERA_NICENESS)  # On Linux, of this thread alone.
        every_frame = self._every_frame and not source.live
        while not feed.finished.is_set():
            failure = None
            try:
                with closing(
                    read_frames(source, ANALYSED_PER_SECOND, feed.tally, every_frame=every_frame)
                ) as frames:
                    for frame in frames:
                        if feed.finished.is_set():
                            return
                        self._put(feed, frame)
                        retry_seconds = _FIRST_RETRY_SECONDS
            except Exception as error:  # noqa: BLE001 - Whoever takes `Ended` deals with it.
                failure = error
            if feed.finished.is_set():
                return
            if not (source.live and isinstance(failure, VideoError)):
                self._put(feed, Ended(failure, for_good=True))
                return
            feed.outages += 1
            self._put(feed, Ended(None, for_good=False))
            if (
                retry_seconds < _LAST_RETRY_SECONDS or feed.outages % 60 == 0
            ):  # Then every ten minutes.
                _log.warning("camera unavailable", camera=source.name, cause=str(failure))
            feed.finished.wait(retry_seconds)
            retry_seconds = min(2 * retry_seconds, _LAST_RETRY_SECONDS)

    def _put(self, feed: Feed, item: Frame | Ended) -> None:
        with self._changed:
            if feed.source.live and feed.waiting and isinstance(feed.waiting[-1], type(item)):
                feed.waiting.pop()
                feed.tally.dropped += isinstance(item, Frame)
            if isinstance(item, Frame) and not feed.source.live:
                room = max(
                    2,
                    _READ_AHEAD_PIXELS
                    // math.prod(item.picture.size)
                    // max(1, len(self._threads)),
                )
                self._changed.wait_for(lambda: len(feed.waiting) < room or feed.finished.is_set())
            feed.waiting.append(item)
            self._changed.notify_all()
