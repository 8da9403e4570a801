"""Where events go: standard output, or Redis by way of an outbox."""

import threading
from collections import deque
from itertools import islice
from typing import Protocol, TextIO

import structlog

from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events.connection import connect, redis_errors
from sidelong_daemon.events.schema import STREAM, STREAM_FIELD, Event

OUTBOX_CAPACITY = 100_000
_BATCH = 200
_RETRY_SECONDS = 0.5
_FLUSH_SECONDS = 3

_log = structlog.get_logger()


class Sink(Protocol):
    """Takes events, in order."""

    def publish(self, event: Event) -> None:
        """Pass on one event."""

    def close(self) -> None:
        """Finish delivering, or raise `DeliveryError`."""


class LineSink:
    """Writes JSON lines."""

    def __init__(self, output: TextIO) -> None:
        self._output = output

    def publish(self, event: Event) -> None:
        """Write the event, flushed, since a program may be waiting for it."""
        print(event.model_dump_json(), file=self._output, flush=True)

    def close(self) -> None:
        """Nothing is ever held back."""


class ListSink:
    """Keeps events in memory."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def publish(self, event: Event) -> None:
        """Append the event."""
        self.events.append(event)

    def close(self) -> None:
        """Nothing is ever held back."""


class RedisSink:
    """Queues events in memory for a thread that delivers them, so that frames never wait on Redis.

    Delivery is in order and at least once. A full outbox drops its oldest events.
    """

    def __init__(self, url: str, stream_length: int, capacity: int = OUTBOX_CAPACITY) -> None:
        self._url = url
        self._client = connect(url)
        self._stream_length = stream_length
        self._outbox: deque[Event] = deque(maxlen=capacity)
        self._dropped = 0
        self._failure: DeliveryError | None = None
        self._changed = threading.Condition()
        self._closed = False
        self._courier = threading.Thread(target=self._deliver, name="outbox", daemon=True)
        self._courier.start()

    def check(self) -> None:
        """Raise `DeliveryError` unless Redis answers now."""
        with redis_errors(self._url):
            self._client.ping()

    def publish(self, event: Event) -> None:
        """Queue the event."""
        if not self._courier.is_alive():
            raise DeliveryError("the thread that delivers events has failed")
        with self._changed:
            if len(self._outbox) == self._outbox.maxlen:
                self._dropped += 1
                if self._dropped.bit_count() == 1:
                    _log.error("the outbox is full", events_dropped=self._dropped)
            self._outbox.append(event)
            self._changed.notify_all()

    def close(self) -> None:
        """Wait a few seconds for the outbox to empty."""
        with self._changed:
            self._changed.wait_for(lambda: not self._outbox, _FLUSH_SECONDS)
            self._closed = True
            self._changed.notify_all()
            lost = len(self._outbox) + self._dropped
        self._client.close()
        if lost:
            raise DeliveryError(
                f"{lost} events were not delivered ({self._failure or 'Redis was away'})"
            )

    def _deliver(self) -> None:
        while batch := self._next_batch():
            try:
                self._send(batch)
            except DeliveryError as error:
                if self._failure is None:
                    _log.warning("holding events until Redis returns", cause=str(error))
                self._failure = error
                with self._changed:
                    self._changed.wait_for(lambda: self._closed, _RETRY_SECONDS)
                continue
            self._failure = None
            with self._changed:
                for event in batch:
                    if self._outbox and self._outbox[0] is event:  # Unless it was dropped since.
                        self._outbox.popleft()
                self._changed.notify_all()

    def _next_batch(self) -> list[Event]:
        with self._changed:
            self._changed.wait_for(lambda: self._outbox or self._closed)
            return [] if self._closed else list(islice(self._outbox, _BATCH))

    def _send(self, batch: list[Event]) -> None:
        with redis_errors(self._url), self._client.pipeline() as transaction:
            for event in batch:
                message = event.model_dump_json()
                transaction.xadd(STREAM, {STREAM_FIELD: message}, maxlen=self._stream_length)
                if event.is_fresh():
                    transaction.publish(STREAM, message)
            transaction.execute()
