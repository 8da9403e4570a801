"""Puts what happens at one camera into events."""

from bisect import bisect_left
from collections import Counter
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.sinks import Sink
from sidelong_daemon.events.schema import Event, EventType
from sidelong_daemon.passage import Passage
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.source import Source
from sidelong_faces.arrays import Floats
from sidelong_faces.pose import HeadPose
from sidelong_gallery.matching import Candidate

AGE_LIMITS_SECONDS = (0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0)


@dataclass(frozen=True)
class Origin:
    """What all of a box's events have in common."""

    node: str
    lifetime_seconds: float


class Announcer:
    """Stamps events with the camera and the time of its latest frame."""

    def __init__(self, source: Source, origin: Origin, sink: Sink) -> None:
        self._source = source
        self._origin = origin
        self._sink = sink
        self._captured_uptime, self._media_seconds = uptime(), 0.0
        self._up: bool | None = None
        self.counts: Counter[EventType] = Counter()
        self.age_counts = [0] * (len(AGE_LIMITS_SECONDS) + 1)
        self.total_age_seconds = 0.0

    def frame_arrived(self, frame: Frame) -> None:
        """Set the clock, and say so if the camera has just come up."""
        self._captured_uptime, self._media_seconds = frame.captured_uptime, frame.media_seconds
        if not self._up:
            self._up = True
            self._publish("camera_up")

    def camera_down(self) -> None:
        """Say so once, however often reconnecting fails."""
        if self._up is not False:
            self._up = False
            self._captured_uptime = uptime()
            self._publish("camera_down")

    def identified(self, passage: Passage, named: Candidate) -> str:
        """Returns the event's id."""
        return self._publish("identified", **_where(passage), **_who(named), role=named.role)

    def unknown(self, passage: Passage) -> None:
        """It carries no candidate: a near miss is no business of subscribers."""
        self._publish("unknown", **_where(passage))

    def retracted(self, passage: Passage) -> None:
        """Withdraw the passage's name."""
        self._publish("retracted", **_where(passage), retracts=passage.naming_event)

    def left(self, passage: Passage) -> None:
        """The passage's last event."""
        self._publish("left", **_where(passage), **(_who(passage.named) if passage.named else {}))

    def _publish(self, kind: EventType, **fields: Any) -> str:  # noqa: ANN401 - `Event` checks them.
        lifetime = timedelta(seconds=self._origin.lifetime_seconds if self._source.live else 0)
        age_seconds = uptime() - self._captured_uptime
        captured_at = datetime.now(UTC) - timedelta(seconds=age_seconds)
        event = Event(
            type=kind,
            node=self._origin.node,
            camera=self._source.name,
            labels=dict(self._source.labels),
            live=self._source.live,
            captured_at=captured_at,
            expires_at=captured_at + lifetime,
            media_seconds=round(self._media_seconds, 3),
            **fields,
        )
        self._sink.publish(event)
        self.counts[kind] += 1
        self.age_counts[bisect_left(AGE_LIMITS_SECONDS, age_seconds)] += 1
        self.total_age_seconds += age_seconds
        return event.id


def _where(passage: Passage) -> dict[str, Any]:
    return {"track": passage.id, **placement(passage.latest.box, passage.latest.look.pose)}


def _who(named: Candidate) -> dict[str, Any]:
    return {
        "person": named.person.name,
        "person_id": named.person.id,
        "roster_id": named.person.roster_id,
        "score": round(named.score, 2),
        "template": named.template,
        "template_id": named.template_id,
    }


def placement(box: Floats, pose: HeadPose) -> dict[str, Any]:
    """A face's box and angles, as events and `identify` give them."""
    angles = {name: round(degrees, 1) for name, degrees in asdict(pose).items()}
    return {"box": [round(edge) for edge in box.tolist()], **angles}
