"""Events that Redis does not have yet, kept on disk to outlive the daemon and the power."""

import fcntl
import hashlib
import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import structlog

from sidelong_daemon.clock import boot_id, uptime
from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events.schema import Event, new_id

_FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS waiting (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,
    boot TEXT NOT NULL,
    captured_uptime REAL NOT NULL,
    dropped_before INTEGER NOT NULL DEFAULT 0,
    event TEXT NOT NULL
);
-- The `left` and `camera_down` events that are owed, should the daemon die.
CREATE TABLE IF NOT EXISTS owed (subject TEXT PRIMARY KEY, event TEXT NOT NULL);
PRAGMA user_version = {_FORMAT_VERSION};
"""
_PERSON_ID = "json_extract(event, '$.person_id')"
_ANONYMISE = f"""
UPDATE {{table}} SET event = json_set(
    event, '$.type', replace(json_extract(event, '$.type'), 'identified', 'unknown'),
    '$.person', NULL, '$.person_id', NULL, '$.roster_id', NULL,
    '$.score', NULL, '$.template', NULL, '$.template_id', NULL, '$.role', NULL
) WHERE {_PERSON_ID} IN (SELECT value FROM json_each(?))
"""

_log = structlog.get_logger()


class Parcel(NamedTuple):
    """An event in the outbox."""

    number: int
    run: str
    """Numbers rise within one run of the daemon, which lets Redis tell a repeat."""
    captured_uptime: float | None
    """None if the box has been restarted since."""
    dropped_before: int
    event: Event


class Outbox:
    """A bounded queue, which drops its oldest when full. Any thread may call it."""

    def __init__(self, path: Path | None, capacity: int) -> None:
        self._path = path
        self._capacity = capacity
        self._run = new_id()
        self._lock = threading.Lock()
        self.dropped = 0
        with _failures(self._path):
            self._claim = _claimed(path) if path else None
            self._database = sqlite3.connect(path or ":memory:", check_same_thread=False)
            if self._database.execute("PRAGMA user_version").fetchone()[0] > _FORMAT_VERSION:
                raise DeliveryError(f"{path}: was written by a newer Sidelong")
            self._database.executescript(_SCHEMA)
            self.length: int = self._database.execute("SELECT count(*) FROM waiting").fetchone()[0]
            owed = self._database.execute("SELECT event FROM owed ORDER BY subject DESC").fetchall()
        for (message,) in owed:  # Tracks first, then their cameras.
            self.add(Event.model_validate_json(message))

    def add(self, event: Event) -> None:
        """It is on disk when this returns."""
        captured_uptime = uptime() - (datetime.now(UTC) - event.captured_at).total_seconds()
        subject = f"track {event.track}" if event.track else f"camera {event.camera}"
        with self._lock, _failures(self._path), self._database as sql:
            sql.execute(
                "INSERT INTO waiting (run, boot, captured_uptime, event) VALUES (?, ?, ?, ?)",
                [self._run, boot_id(), captured_uptime, event.model_dump_json()],
            )
            if closing := _closing_event(event):
                sql.execute(
                    "INSERT OR REPLACE INTO owed VALUES (?, ?)",
                    [subject, closing.model_dump_json()],
                )
            else:
                sql.execute("DELETE FROM owed WHERE subject = ?", [subject])
            self.length += 1
            while self.length > self._capacity:
                self._drop_oldest()

    def after(self, number: int, count: int) -> list[Parcel]:
        """The oldest parcels above `number`."""
        with self._lock, _failures(self._path):
            rows = self._database.execute(
                "SELECT number, run, iif(boot = ?, captured_uptime, NULL), dropped_before, event"
                " FROM waiting WHERE number > ? ORDER BY number LIMIT ?",
                [boot_id(), number, count],
            ).fetchall()
        return [Parcel._make([*row, Event.model_validate_json(message)]) for *row, message in rows]

    def release(self, number: int) -> None:
        """Forget the parcels up to `number`: they are safe."""
        with self._lock, _failures(self._path), self._database as sql:
            self.length -= sql.execute("DELETE FROM waiting WHERE number <= ?", [number]).rowcount

    def close(self) -> None:
        """Release the file."""
        with self._lock:
            self._database.close()
            if self._claim is not None:
                os.close(self._claim)

    def _drop_oldest(self) -> None:
        oldest, before = self._database.execute(
            "SELECT min(number), dropped_before FROM waiting"
        ).fetchone()
        self._database.execute("DELETE FROM waiting WHERE number = ?", [oldest])
        self._database.execute(
            "UPDATE waiting SET dropped_before = ? WHERE number = ?", [before + 1, oldest + 1]
        )
        self.length -= 1
        self.dropped += 1
        if self.dropped.bit_count() == 1:
            _log.error("the outbox is full, and drops its oldest events", dropped=self.dropped)


def outbox_file(folder: Path, node: str) -> Path:
    """Where a node's outbox is. Its name is text, and never a path."""
    return folder / f"outbox-{hashlib.sha256(node.encode()).hexdigest()[:8]}.sqlite3"


def outbox_files(folder: Path) -> list[Path]:
    """The outboxes of all nodes that have used the folder."""
    return list(folder.glob("outbox-*.sqlite3"))


def anonymise(path: Path, is_erased: Callable[[str], bool]) -> None:
    """Take erased people out of an outbox's events, even while a daemon is using it."""
    with _failures(path), closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute("PRAGMA secure_delete = ON")
        for table in ("waiting", "owed"):
            named = sql.execute(f"SELECT DISTINCT {_PERSON_ID} FROM {table}").fetchall()
            if erased := [id for (id,) in named if id and is_erased(id)]:
                sql.execute(_ANONYMISE.format(table=table), [json.dumps(erased)])
        sql.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@contextmanager
def _failures(path: Path | None) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise DeliveryError(f"{path}: {getattr(error, 'strerror', error)}") from error


def _claimed(path: Path) -> int:
    """A lock that ends with the process. Two daemons would close each other's tracks."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    descriptor = os.open(path.with_suffix(".lock"), os.O_CREAT | os.O_RDWR, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise DeliveryError(
            f"{path}: another daemon is using it; give this one its own `node`"
        ) from None
    return descriptor


def _closing_event(event: Event) -> Event | None:
    """What ends the track or camera that `event` leaves open. It is never fresh."""
    if event.type in {"left", "camera_down"}:
        return None
    kind = "left" if event.track else "camera_down"
    changes = {
        "id": new_id(),
        "type": kind,
        "expires_at": event.captured_at,
        "role": None,
        "retracts": None,
    }
    return event.model_copy(update=changes)
