"""The way of a frame: scan, track, refine, embed, decide. Each step is batched across cameras."""

import threading
from collections.abc import Callable
from contextlib import closing

from sidelong_daemon.announcer import Announcer, Origin
from sidelong_daemon.attention import WINDOW_SIDES
from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.sinks import Sink
from sidelong_daemon.errors import VideoError
from sidelong_daemon.passage import Glimpse
from sidelong_daemon.scanning import Scanner, Step
from sidelong_daemon.stopwatch import Stopwatch
from sidelong_daemon.tracking import Trail
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.feeds import Ended, Feed, Feeds
from sidelong_daemon.video.source import Source
from sidelong_daemon.watch import Watch
from sidelong_faces.analyser import Analyser
from sidelong_faces.detection import Detection, distinct
from sidelong_faces.quality import merit
from sidelong_gallery.matching import Matcher

Observer = Callable[[Frame, Watch], None]
"""Called after each frame, in the pipeline's thread."""

_REFRESH_SECONDS = 0.2
_LIVE_LOOKS_PER_ROUND, _FILE_LOOKS_PER_FRAME = 12, 8


class Pipeline:
    """Watches sources and publishes events. `run` does the work in the caller's thread."""

    def __init__(
        self, feeds: Feeds, analyser: Analyser, matcher: Matcher, sink: Sink, origin: Origin
    ) -> None:
        self._feeds = feeds
        self._analyser = analyser
        self._matcher = matcher
        self._sink = sink
        self._origin = origin
        self._refreshed_at = 0.0
        self.watches: dict[Feed, Watch] = {}
        self.failures: list[VideoError] = []
        """The files that could not be read to their end."""
        analyser.detector.prepare(WINDOW_SIDES)
        analyser.refiner.prepare()
        self.stopwatch = Stopwatch()
        self.enrolled = matcher.people_count
        self.progressed_at = uptime()

    def set_sources(self, sources: list[Source]) -> None:
        """Start and stop sources so that these are watched. One that is unchanged is left alone."""
        for feed in [feed for feed in self.watches if feed.source not in sources]:
            self._feeds.remove(feed)
            self.watches.pop(feed).end()
        watched = [feed.source for feed in self.watches]
        for source in sources:
            if source not in watched:
                feed = self._feeds.add(source)
                self.watches[feed] = Watch(
                    feed, self._matcher, Announcer(source, self._origin, self._sink)
                )

    def run(
        self,
        stop: threading.Event,
        observer: Observer | None = None,
        tend: Callable[[], None] | None = None,
    ) -> None:
        """Work until `stop` is set or, without `tend`, the sources end. Then close all passages.

        `tend` is called between frames, and may change the sources.
        """
        try:
            with closing(
                Scanner(self._feeds, self._analyser.detector, self.stopwatch).rounds()
            ) as rounds:
                for steps in rounds:
                    self._refresh_gallery()
                    self._advance([step for step in steps if step.feed in self.watches], observer)
                    self.progressed_at = uptime()
                    if tend:
                        tend()
                    if stop.is_set() or (
                        not tend and all(feed.finished.is_set() for feed in self.watches)
                    ):
                        break
        finally:
            for watch in self.watches.values():
                watch.end()

    def _refresh_gallery(self) -> None:
        if uptime() - self._refreshed_at >= _REFRESH_SECONDS:
            self._refreshed_at = uptime()
            if self._matcher.refresh():
                self.enrolled = self._matcher.people_count
                for watch in self.watches.values():
                    watch.decider.gallery_changed()

    def _advance(self, steps: list[Step], observer: Observer | None) -> None:
        frames: dict[Watch, Frame] = {}
        scans: dict[Watch, list[Detection]] = {}
        for step in steps:
            watch = self.watches[step.feed]
            if isinstance(step.item, Ended):
                self._ended(watch, step.item)
                continue
            watch.receive(step.item)
            frames[watch] = step.item
            if step.detections is not None:
                scans[watch] = step.detections
        analysed = {watch: frame for watch, frame in frames.items() if frame.analysed}
        with self.stopwatch.timing("track"):
            self._track(analysed, scans)
        with self.stopwatch.timing("embed"):
            glimpses = self._glimpses(analysed)
        with self.stopwatch.timing("decide"):
            for watch, of_trail in glimpses.items():
                watch.decide(of_trail, frames[watch].seconds)
        if observer:
            for watch, frame in frames.items():
                observer(frame, watch)

    def _ended(self, watch: Watch, ended: Ended) -> None:
        watch.end()
        if ended.for_good:
            self._feeds.remove(watch.feed)
        if isinstance(ended.error, VideoError):
            self.failures.append(ended.error)
        elif ended.error:
            raise ended.error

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
                frames[watch],
                watch.tracker.trails if watch in scans else trails,
            )

    def _glimpses(self, frames: dict[Watch, Frame]) -> dict[Watch, dict[Trail, Glimpse]]:
        # Cameras share a bounded effort, so that a crowd at one cannot make every event late.
        share = max(1, _LIVE_LOOKS_PER_ROUND // max(1, sum(bool(w.tracker.trails) for w in frames)))
        examined = [
            (watch, trail)
            for watch, frame in frames.items()
            for trail in watch.trails_to_examine(
                frame.seconds, share if watch.source.live else _FILE_LOOKS_PER_FRAME
            )
        ]
        sightings = self._analyser.refiner.refine(
            [(frames[watch].picture, trail.detection) for watch, trail in examined]
        )
        chosen = [
            (watch, trail, sighting)
            for (watch, trail), sighting in zip(examined, sightings, strict=True)
            if watch.is_worth_a_look(trail, sighting, frames[watch].seconds)
        ]
        sides = [watch.wants_mirror_image(trail) for watch, trail, _ in chosen]
        looks = self._analyser.glances([sighting.face for _, _, sighting in chosen], sides)
        glimpses: dict[Watch, dict[Trail, Glimpse]] = {}
        for (watch, trail, sighting), look, side in zip(chosen, looks, sides, strict=True):
            glimpse = Glimpse(look, merit(sighting), trail.detection.box, mirrored=side)
            glimpses.setdefault(watch, {})[trail] = glimpse
        return glimpses
