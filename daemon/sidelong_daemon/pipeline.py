"""The way of a frame: scan, track, refine, embed, decide. Each step is batched across cameras."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

from sidelong_daemon.announcer import Announcer, Origin
from sidelong_daemon.errors import VideoError
from sidelong_daemon.passage import Glimpse
from sidelong_daemon.publishing import Sink
from sidelong_daemon.scanning import Scanner, Step
from sidelong_daemon.tracking import Trail
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.feeds import Ended, Feeds
from sidelong_daemon.video.source import Source
from sidelong_daemon.watch import Watch
from sidelong_faces.analyser import Analyser
from sidelong_faces.detection import Detection, distinct
from sidelong_faces.quality import Standard, merit
from sidelong_gallery.matching import Matcher

Observer = Callable[[Frame, Watch], None]
"""Called after each frame, in the pipeline's thread."""

_REFRESH_SECONDS = 0.2


class Pipeline:
    """Watches sources and publishes events. `run` does the work in the caller's thread."""

    def __init__(
        self,
        feeds: Feeds,
        analyser: Analyser,
        matcher: Matcher,
        sink: Sink,
        origin: Origin,
        min_face_pixels: int,
    ) -> None:
        self._feeds = feeds
        self._analyser = analyser
        self._matcher = matcher
        self._scanner = Scanner(feeds, analyser.detector, min_face_pixels)
        standard = Standard(min_face_pixels, whole_width=True)
        self.watches = {
            feed: Watch(matcher, Announcer(feed.source, origin, sink), standard)
            for feed in feeds.feeds
        }
        self.failures: list[VideoError] = []
        """The files that could not be read to their end."""
        self._refreshed_at = 0.0

    def run(self, stop: threading.Event, observer: Observer | None = None) -> None:
        """Work until every source has ended or `stop` is set, then close all passages."""
        try:
            with self._feeds, closing(self._scanner.rounds()) as rounds:
                for steps in rounds:
                    if stop.is_set():
                        break
                    self._refresh_gallery()
                    self._advance(steps, observer)
        finally:
            for watch in self.watches.values():
                watch.end()

    def _refresh_gallery(self) -> None:
        if time.monotonic() - self._refreshed_at >= _REFRESH_SECONDS:
            self._refreshed_at = time.monotonic()
            if self._matcher.refresh():
                for watch in self.watches.values():
                    watch.decider.gallery_changed()

    def _advance(self, steps: list[Step], observer: Observer | None) -> None:
        frames: dict[Watch, Frame] = {}
        scans: dict[Watch, list[Detection]] = {}
        for step in steps:
            watch = self.watches[step.feed]
            if isinstance(step.item, Ended):
                self._ended(step.feed.source, watch, step.item.error)
                continue
            watch.announcer.frame_arrived(step.item)
            frames[watch] = step.item
            if step.detections is not None:
                scans[watch] = step.detections
        analysed = {watch: frame for watch, frame in frames.items() if frame.analysed}
        self._track(analysed, scans)
        self._recognise(analysed)
        if observer:
            for watch, frame in frames.items():
                observer(frame, watch)

    def _ended(self, source: Source, watch: Watch, error: Exception | None) -> None:
        watch.end()
        if isinstance(error, VideoError):
            self.failures += [] if source.live else [error]  # A camera is being reconnected.
        elif error:
            raise error

    def _track(self, frames: dict[Watch, Frame], scans: dict[Watch, list[Detection]]) -> None:
        sought = {
            watch: watch.trails_to_follow(frame.seconds, scans.get(watch))
            for watch, frame in frames.items()
        }
        places = [
            (frames[watch].picture, trail.box_at(frames[watch].seconds))
            for watch, trails in sought.items()
            for trail in trails
        ]
        nearby = iter(self._analyser.detector.near(places))
        for watch, trails in sought.items():
            found = scans.get(watch, []) + [face for _ in trails for face in next(nearby)]
            watch.track(
                distinct(found),
                frames[watch].seconds,
                watch.tracker.trails if watch in scans else trails,
            )

    def _recognise(self, frames: dict[Watch, Frame]) -> None:
        examined = [
            (watch, trail)
            for watch, frame in frames.items()
            for trail in watch.trails_to_examine(frame.seconds)
        ]
        sightings = self._analyser.refiner.refine(
            [(frames[watch].picture, trail.detection) for watch, trail in examined]
        )
        chosen = [
            (watch, trail, sighting)
            for (watch, trail), sighting in zip(examined, sightings, strict=True)
            if watch.is_worth_a_look(trail, sighting, frames[watch].seconds)
        ]
        looks = self._analyser.looks(
            [sighting.face for _, _, sighting in chosen],
            [watch.a_glance_will_do(trail) for watch, trail, _ in chosen],
        )
        glimpses: dict[Watch, dict[Trail, Glimpse]] = {}
        for (watch, trail, sighting), look in zip(chosen, looks, strict=True):
            glimpses.setdefault(watch, {})[trail] = Glimpse(
                look, merit(sighting), trail.detection.box
            )
        for watch, of_trail in glimpses.items():
            watch.decide(of_trail, frames[watch].seconds)
