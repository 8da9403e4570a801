"""All that is known about one camera, and what it needs from the networks for its next frame."""

from collections import Counter, deque

import cv2

from sidelong_daemon.announcer import Announcer
from sidelong_daemon.continuity import Passages
from sidelong_daemon.decisions import Decider
from sidelong_daemon.passage import Glimpse
from sidelong_daemon.tracking import Tracker, Trail
from sidelong_daemon.video.condition import PictureMonitor
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.feeds import Feed
from sidelong_faces.arrays import floats
from sidelong_faces.detection import CONFIDENT_SCORE, Detection
from sidelong_faces.geometry import overlaps
from sidelong_faces.quality import Flaw, Standard, merit
from sidelong_faces.refinement import Sighting
from sidelong_gallery.matching import Matcher

_FAST_FACE_SIZES_PER_SECOND = 2.0
_COVERED_OVERLAP = 0.35
_RECENT_SIGHTINGS = 200


class Watch:
    """Follows one camera's faces. The pipeline calls these steps in order, for each frame."""

    def __init__(self, feed: Feed, matcher: Matcher, announcer: Announcer) -> None:
        self.feed = feed
        self.source = feed.source
        self.monitor = PictureMonitor()
        self.announcer = announcer
        self.tracker = Tracker()
        self.passages = Passages(matcher)
        self.decider = Decider(self.passages, matcher, announcer)
        self._standard = Standard(self.source.min_face_pixels, whole_width=True)
        self._zone = floats(self.source.zone)
        self.frames = self.looks = 0
        self.flaws: Counter[Flaw] = Counter()
        self.recent_flaws: deque[Flaw | None] = deque(maxlen=_RECENT_SIGHTINGS)
        """Of the latest faces that were examined. None stands for a usable one."""

    def receive(self, frame: Frame) -> None:
        """Note that a frame has come, whether or not it is to be analysed."""
        self.announcer.frame_arrived(frame)
        self.monitor.see(frame)

    def trails_to_follow(self, seconds: float, scan: list[Detection] | None) -> list[Trail]:
        """The trails to seek closely: a scan missed them, or they cannot wait for the next."""
        trails = self.tracker.trails
        if scan is None:
            return [trail for trail in trails if self._cannot_wait(trail, seconds)]
        if not trails or not scan:
            return trails
        expected, found = floats([t.box_at(seconds) for t in trails]), floats([d.box for d in scan])
        covered = overlaps(expected, found).max(axis=1) > _COVERED_OVERLAP
        return [trail for trail, is_covered in zip(trails, covered, strict=True) if not is_covered]

    def track(self, detections: list[Detection], frame: Frame, sought: list[Trail]) -> None:
        """Move the trails on, and close the passages of those who have gone."""
        self.frames += 1
        seconds = frame.seconds
        if len(self._zone):
            zone = self._zone * floats(frame.picture.size)
            detections = [
                d
                for d in detections
                if cv2.pointPolygonTest(zone, d.centre.tolist(), measureDist=False) >= 0
            ]
        self.tracker.update(detections, seconds, sought)
        self.passages.follow(self.tracker.trails)
        for passage in self.passages.take_expired(seconds):
            self.decider.close(passage)

    def trails_to_examine(self, seconds: float, most: int) -> list[Trail]:
        """The trails whose faces may be worth a look, those that have waited longest first."""
        waiting = {}
        for trail in self.tracker.trails:
            if trail.seen_seconds != seconds or trail.detection.score < CONFIDENT_SCORE:
                continue
            passage = self.passages.on(trail)
            if trail.detection.size_pixels < self._standard.smallest_pixels:
                self._count("too small")
            elif not passage or passage.wants_look(seconds) or passage.wants_better_view(seconds):
                waiting[trail] = trail.examined_seconds
        chosen = sorted(waiting, key=waiting.__getitem__)[:most]
        for trail in chosen:
            trail.examined_seconds = seconds
        return chosen

    def is_worth_a_look(self, trail: Trail, sighting: Sighting, seconds: float) -> bool:
        """Whether to embed a face, now that its pose and clarity are known."""
        self._count(flaw := self._standard.flaw(sighting))
        if flaw:
            return False
        passage = self.passages.on(trail)
        return not passage or passage.wants_look(seconds) or passage.is_better_view(merit(sighting))

    def wants_mirror_image(self, trail: Trail) -> bool:
        """A track takes the face and its mirror image in turns: both, for half the cost."""
        passage = self.passages.on(trail)
        return (
            passage is not None
            and sum(g.merit**2 * (1 if g.mirrored else -1) for g in passage.evidence) < 0
        )

    def decide(self, glimpses: dict[Trail, Glimpse], seconds: float) -> None:
        """Add the frame's looks to their passages, and publish what follows."""
        self.looks += len(glimpses)
        for passage in self.passages.add(glimpses, seconds):
            self.decider.consider(passage)

    def end(self) -> None:
        """Close every passage: the frames have stopped."""
        for passage in self.passages.open:
            self.decider.close(passage)
        self.passages.open.clear()
        self.tracker.trails.clear()
        self.monitor.lose()
        self.announcer.camera_down()

    def _count(self, flaw: Flaw | None) -> None:
        self.recent_flaws.append(flaw)
        if flaw:
            self.flaws[flaw] += 1

    def _cannot_wait(self, trail: Trail, seconds: float) -> bool:
        if trail.detection.size_pixels < self._standard.smallest_pixels:
            return False
        if trail.hits == 1 or trail.contested or trail.speed > _FAST_FACE_SIZES_PER_SECOND:
            return True
        passage = self.passages.on(trail)
        return (
            passage is not None
            and passage.is_urgent
            and passage.wants_look(seconds)
            and not trail.missed
        )
