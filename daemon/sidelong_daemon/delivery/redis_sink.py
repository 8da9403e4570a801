"""Publishes to Redis without ever making a frame wait for it."""

import threading
import time
from collections.abc import Callable
from contextlib import closing

import structlog

from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.courier import Courier
from sidelong_daemon.delivery.outbox import Outbox, outbox_file
from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events import Event, Heartbeat, RedisAddress
from sidelong_daemon.settings import Settings

_BEAT_SECONDS, _RETRY_SECONDS = 2.0, 0.5
_FLUSH_SECONDS = 2.0

_log = structlog.get_logger()


class RedisSink:
    """Events go into the outbox, and a thread of its own delivers them, in order and at least once.

    Unless `durable`, the outbox is in memory: a recording can simply be run again.
    """

    def __init__(self, address: RedisAddress, settings: Settings, *, durable: bool) -> None:
        self._address = address
        self._settings = settings
        self._durable = durable
        path = outbox_file(settings.gallery, settings.node) if durable else None
        self.outbox = Outbox(path, settings.redis.outbox_events)
        self.heartbeat: Callable[[], Heartbeat] | None = None
        self.problem: str | None = "not connected yet"
        self.skew_seconds = 0.0
        self._reported: str | None = None
        self._work = threading.Event()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._deliver, name="courier", daemon=True)
        self._thread.start()

    def publish(self, event: Event) -> None:
        """Put the event into the outbox."""
        if not self._thread.is_alive():
            raise DeliveryError("the thread that delivers events has failed")
        self.outbox.add(event)
        self._work.set()

    def close(self) -> None:
        """Give the outbox a moment to empty. What remains on disk goes out at the next start."""
        deadline = uptime() + _FLUSH_SECONDS
        while (length := self.outbox.length) and uptime() < deadline:
            time.sleep(0.01)
            if not self._durable and self.outbox.length < length:
                deadline = uptime() + _FLUSH_SECONDS
        self._closed.set()
        self._work.set()
        self.outbox.close()
        if self._durable and length:
            _log.warning("events stay in the outbox until the next start", events=length)
        elif not self._durable and (lost := length + self.outbox.dropped):
            cause = self.problem or "no replica has them"
            raise DeliveryError(f"{lost} events may not have been delivered ({cause})")

    def _deliver(self) -> None:
        while not self._closed.is_set():
            try:
                with (
                    self._address.errors(),
                    closing(Courier(self._address, self.outbox, self._settings.redis)) as courier,
                ):
                    self._work_with(courier)
            except DeliveryError as error:
                self.problem = str(error)
                if self._reported != self.problem and not self._closed.is_set():
                    _log.warning("holding events until Redis returns", cause=self.problem)
                self._reported = self.problem
                self._closed.wait(_RETRY_SECONDS)

    def _work_with(self, courier: Courier) -> None:
        beat_due = 0.0
        while not self._closed.is_set():
            self._work.clear()
            more = courier.deliver()
            if uptime() >= beat_due:
                courier.keep_house(
                    self._settings.node, self.heartbeat() if self.heartbeat else None
                )
                beat_due = uptime() + _BEAT_SECONDS
            if self._reported:
                _log.info("Redis is back", waiting=self.outbox.length)
            self.problem = self._reported = None
            self.skew_seconds = courier.skew_seconds
            if not more:
                self._work.wait(_RETRY_SECONDS)
