"""Whether the box can recognise people now, and if not, why."""

from collections import Counter

from pydantic import BaseModel

from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.redis_sink import RedisSink
from sidelong_daemon.events import Heartbeat
from sidelong_daemon.pipeline import Pipeline
from sidelong_daemon.video.condition import Condition
from sidelong_daemon.watch import Watch
from sidelong_faces.quality import Flaw

STALLED_SECONDS = 5.0
_NOTABLE_SKEW_SECONDS = 1.0
_SIGHTINGS_FOR_ADVICE = 30
_TROUBLES: dict[Condition, str] = {
    "down": "is down; the log says why",
    "frozen": "is frozen on one picture; restart the camera",
    "flat": "shows a blank picture; check its lens and the light",
}
_REMEDIES: dict[Flaw, str] = {
    "too small": "zoom in, move it closer, or use its larger stream",
    "cut off": "aim it so that people pass through the middle",
    "too steep": "mount it nearer to eye level",
    "too dark": "add light, or turn it away from the window",
    "unclear": "check its focus, and shorten its exposure",
}


class CameraHealth(BaseModel):
    """One camera."""

    condition: str
    advice: str | None
    decoder: str
    looks: int
    unusable_faces: dict[str, int]


class Health(BaseModel):
    """The body of `/healthz`. It names no person."""

    healthy: bool
    problems: list[str]
    """Some, such as one camera of several being down, leave the box healthy."""
    device: str
    enrolled: int
    cameras: dict[str, CameraHealth]
    outbox_events: int | None
    clock_skew_seconds: float | None

    def heartbeat(self) -> Heartbeat:
        """The part that subscribers see."""
        conditions = {name: camera.condition for name, camera in self.cameras.items()}
        return Heartbeat(healthy=self.healthy, problems=self.problems, cameras=conditions)


def health_of(
    pipeline: Pipeline, redis: RedisSink | None, device: str, gallery_problem: str | None = None
) -> Health:
    """Any thread may call this, even while the pipeline hangs."""
    watches = {watch.source.name: watch for watch in list(pipeline.watches.values())}
    fatal = []
    if uptime() - pipeline.progressed_at > STALLED_SECONDS:
        fatal.append("recognition has stalled")
    if not any(watch.monitor.condition == "up" for watch in watches.values()):
        fatal.append("no camera shows a picture")
    if redis and redis.problem:
        fatal.append(f"events cannot be delivered: {redis.problem}")

    minor = [
        f"camera {name!r} {trouble}"
        for name, watch in watches.items()
        if (trouble := _advice(watch))
    ]
    if gallery_problem:
        minor.append(f"the gallery may be out of date: {gallery_problem}")
    if not pipeline.enrolled:
        minor.append("nobody is enrolled")
    if redis and abs(redis.skew_seconds) > _NOTABLE_SKEW_SECONDS:
        minor.append(f"the clock differs from Redis's by {redis.skew_seconds:+z.0f} s")
    return Health(
        healthy=not fatal,
        problems=fatal + minor,
        device=device,
        enrolled=pipeline.enrolled,
        cameras={name: _camera(watch) for name, watch in watches.items()},
        outbox_events=redis.outbox.length if redis else None,
        clock_skew_seconds=round(redis.skew_seconds, 3) if redis else None,
    )


def _camera(watch: Watch) -> CameraHealth:
    return CameraHealth(
        condition=watch.monitor.condition,
        advice=_advice(watch),
        decoder=watch.feed.tally.decoder,
        looks=watch.looks,
        unusable_faces={str(flaw): count for flaw, count in dict(watch.flaws).items()},
    )


def _advice(watch: Watch) -> str | None:
    if watch.monitor.condition != "up":
        return _TROUBLES[watch.monitor.condition]
    recent = Counter(watch.recent_flaws.copy())
    usable = recent.pop(None, 0)
    if recent.total() <= _SIGHTINGS_FOR_ADVICE * (usable + 1):
        return None
    flaw = recent.most_common()[0][0] or "unclear"
    return f"sees hardly a usable face: most are {flaw}; {_REMEDIES[flaw]}"
