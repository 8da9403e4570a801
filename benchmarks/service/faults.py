"""Stops, freezes and kills every part, and checks what subscribers got."""

import random
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path

from benchmarks.service import clock_clip
from benchmarks.service.site import Site, running_site
from rig.process import Process, wait_until
from sidelong_daemon.events import Event, Gap, Subscriber
from sidelong_daemon.logs import configure_logging

_LIFETIME_SECONDS = 5
_FAULTS = ("stop", "freeze", "kill")
# An independent record, written in the same transaction as the outbox itself.
_LEDGER = """
BEGIN IMMEDIATE;
CREATE TABLE ledger AS SELECT number, event FROM waiting;
CREATE TRIGGER record AFTER INSERT ON waiting
BEGIN INSERT INTO ledger VALUES (new.number, new.event); END;
COMMIT;
"""


def faults(folder: Path, rounds: int = 10) -> None:
    """Two cameras play a passage clip, and two a clip that tells the time."""
    configure_logging("error", as_json=False)
    with tempfile.TemporaryDirectory() as scratch:
        people, clock = clock_clip.compose(Path(scratch))
        with running_site(
            [folder / "people", people], [folder / "clip.mp4"] * 2 + [clock] * 2
        ) as site:
            [path] = site.gallery.glob("outbox-*.sqlite3")
            with closing(sqlite3.connect(path)) as outbox:
                outbox.executescript(_LEDGER)
                recorded = _follow(Subscriber(site.redis.url, "attendance").history())
                offered = _follow(Subscriber(site.redis.url, "door").live())
                _inflict(site, rounds)
                wait_until(lambda: site.daemon.health().outbox_events == 0)
                site.daemon.stop()
                time.sleep(3)
                rows = outbox.execute("SELECT event FROM ledger ORDER BY number").fetchall()
            ledger = [Event.model_validate_json(message).id for (message,) in rows]
            whole = _check_record(ledger, [item for _, item in recorded])
            sys.exit(0 if _check_freshness(site, offered) and whole else 1)


def _follow(items: Iterator[Event | Gap]) -> list[tuple[float, Event | Gap]]:
    """A list that fills with the items and the times at which they were handed over."""
    taken: list[tuple[float, Event | Gap]] = []
    threading.Thread(
        target=lambda: taken.extend((time.time(), item) for item in items), daemon=True
    ).start()
    return taken


def _inflict(site: Site, rounds: int) -> None:
    chance = random.Random(0)  # noqa: S311 - It only orders the faults.
    plan = list(product((site.rtsp, site.redis, site.daemon), _FAULTS)) * rounds
    chance.shuffle(plan)
    exits = []
    time.sleep(3)
    for part, fault in plan:
        # Every third outage outlasts an event's life.
        seconds = _upset(part, fault, chance.choice([0.3, 1.5, _LIFETIME_SECONDS + 2]))
        if part is site.daemon and fault == "stop":
            exits.append(seconds)
        time.sleep(chance.uniform(1, 5))
    print(f"{len(plan)} faults; the slowest exit on SIGTERM took {max(exits):.1f} s")


def _upset(part: Process, fault: str, outage_seconds: float) -> float:
    """Returns how long the part took to exit."""
    if fault == "freeze":
        with part.frozen():
            time.sleep(outage_seconds)
        return 0
    if part.child.poll() is not None:
        sys.exit(f"it had died by itself:\n{part.log}")
    started = time.monotonic()
    (part.stop if fault == "stop" else part.kill)()
    seconds = time.monotonic() - started
    time.sleep(outage_seconds)
    part.start()
    return seconds


def _check_record(ledger: list[str], items: list[Event | Gap]) -> bool:
    events = [item for item in items if isinstance(item, Event)]
    ids = [event.id for event in events]
    ends = Counter(event.track for event in events if event.type == "left")
    tracks = {event.track for event in events if event.track}
    failures = {
        "lost": len(set(ledger) - set(ids)),
        "repeated": len(ids) - len(set(ids)),
        "out of order": sum(a != b for a, b in zip(reversed(ledger), reversed(ids), strict=False)),
        "gaps": len(items) - len(events),
        "tracks not closed exactly once": sum(ends[track] != 1 for track in tracks),
    }
    names = sum(event.type == "identified" for event in events)
    print(f"{len(ledger)} events in the outbox, {len(tracks)} tracks, {names} names: {failures}")
    return bool(tracks) and not any(failures.values())


def _check_freshness(site: Site, offered: list[tuple[float, Event | Gap]]) -> bool:
    names = [
        (at, item) for at, item in offered if isinstance(item, Event) and item.type == "identified"
    ]
    ages = [
        clock_clip.age_seconds(event, at - site.cameras[event.camera].started_at)
        for at, event in names
        if event.person == clock_clip.NAME
    ]
    print(
        f"{len(names)} names offered as fresh; "
        f"of the {len(ages)} that can be timed, the oldest was {max(ages):.1f} s"
    )
    return max(ages) < _LIFETIME_SECONDS
