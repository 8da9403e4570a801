"""What the pipeline believes of each face in view, for showing on a picture."""

from dataclasses import dataclass
from typing import Literal

from sidelong_daemon.passage import Passage
from sidelong_daemon.watch import Watch


@dataclass(frozen=True)
class Mark:
    """A box in the upright picture's pixels, and the lines of its caption."""

    box: list[float]
    state: Literal["named", "unknown", "unused"]
    caption: list[str]


def marks_of(watch: Watch, seconds: float) -> list[Mark]:
    """Call in the pipeline's thread."""
    return [
        _mark(trail.box_at(seconds).tolist(), watch.passages.on(trail))
        for trail in watch.tracker.trails
        if not trail.missed
    ]


def _mark(box: list[float], passage: Passage | None) -> Mark:
    if passage is None:
        return Mark(box, "unused", [])
    yaw = f"yaw {passage.latest.look.pose.yaw_degrees:+z.0f}°"
    if (named := passage.named) and not passage.doubts:
        return Mark(box, "named", [named.person.name, f"{yaw}, {named.role}"])
    return Mark(box, "unknown", [f"unknown {passage.id[:4]}", yaw])
