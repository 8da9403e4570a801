"""Reads the stream of events: to act on them, or to record them all."""

import socket
import time
from collections import OrderedDict
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import structlog
from pydantic import ValidationError
from redis import Redis, ResponseError

from sidelong_daemon.clock import uptime
from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.events.connection import TIMEOUT_SECONDS, RedisAddress, command, server_seconds
from sidelong_daemon.events.schema import STREAM, STREAM_FIELD, Event

_BLOCK_MILLISECONDS = TIMEOUT_SECONDS * 1000 // 3
_BATCH = 100
_RETRY_SECONDS = 0.5
_REMEMBERED_EVENTS = 50_000

_Entry = tuple[bytes, dict[bytes, bytes]]

_log = structlog.get_logger()


@dataclass(frozen=True)
class Gap:
    """Events are missing here."""

    cause: str


class Subscriber:
    """Reads one stream, and reconnects by itself once it has been connected.

    Without a `group`, it has no place of its own in Redis. A group has, and starts at the oldest
    event. An event is acknowledged when the next is asked for, so one that was in hand at a crash
    comes again. Members of a group need different `consumer` names; the host's is the default.
    """

    def __init__(
        self,
        redis: str | RedisAddress,
        group: str | None = None,
        *,
        consumer: str | None = None,
        takeover_seconds: float = 30,
    ) -> None:
        self._address = RedisAddress(redis) if isinstance(redis, str) else redis
        self._group = group
        self._consumer = consumer or socket.gethostname()
        self._takeover_milliseconds = round(1000 * takeover_seconds)
        self._position: bytes | None = None
        self._clock_offset = 0.0
        self._seen: OrderedDict[str, None] = OrderedDict()

    def live(self) -> Generator[Event]:
        """Events from now on, or from the group's place, less any `identified` that has expired."""
        for item in self.history(from_start=False):
            if isinstance(item, Event) and (item.type != "identified" or self.is_fresh(item)):
                yield item

    def history(self, *, from_start: bool = True, follow: bool = True) -> Generator[Event | Gap]:
        """Every event, fresh or not, and a `Gap` where some are lost. Not for opening doors."""
        connected = False
        while True:
            try:
                with self._address.errors(), self._address.connect() as client:
                    self._join(client, from_start=from_start)
                    connected = True
                    yield from self._read(client, follow=follow)
                    return
            except DeliveryError as error:
                if not (connected and follow):
                    raise
                _log.warning("reconnecting to Redis", cause=str(error))
                time.sleep(_RETRY_SECONDS)

    def is_fresh(self, event: Event) -> bool:
        """Whether it may be acted on now. This goes by Redis's clock, and not this machine's."""
        return event.live and uptime() + self._clock_offset < event.expires_at.timestamp()

    def _join(self, client: Redis, *, from_start: bool) -> None:
        if self._group:
            try:
                client.xgroup_create(STREAM, self._group, id="0", mkstream=True)
            except ResponseError as error:
                if "BUSYGROUP" not in str(error):
                    raise
        elif self._position is None:  # "$" would skip whatever comes between two reads.
            started = not from_start and client.exists(STREAM)
            self._position = (
                command(client, "XINFO STREAM", STREAM)["last-generated-id"] if started else b"0-0"
            )

    def _read(self, client: Redis, *, follow: bool) -> Iterator[Event | Gap]:
        while self._group and (unfinished := self._group_entries(client, "0", None)):
            yield from self._handed_over(client, unfinished)
        server, reported = self._address.locate(), None
        while True:
            trimmed = self._trimmed_unread(client)
            if trimmed and trimmed != reported:
                until = datetime.fromtimestamp(_order(trimmed)[0] / 1000, UTC)
                yield Gap(
                    f"events up to {until:%Y-%m-%dT%H:%M:%SZ} were trimmed before they were read"
                )
            reported = trimmed
            entries = self._next_entries(client, _BLOCK_MILLISECONDS if follow else None)
            yield from self._handed_over(client, entries)
            if not entries and not follow:
                return
            if not entries and self._address.locate() != server:
                raise DeliveryError(f"{self._address}: the stream has moved to another server")

    def _next_entries(self, client: Redis, block: int | None) -> list[_Entry]:
        if not self._group:
            waiting = ["BLOCK", block] if block else []
            reply = command(
                client, "XREAD", "COUNT", _BATCH, *waiting, "STREAMS", STREAM, self._position
            )
            return list(reply[0][1]) if reply else []
        claim = STREAM, self._group, self._consumer, self._takeover_milliseconds, 0, "COUNT", 1
        abandoned = [entry for entry in command(client, "XAUTOCLAIM", *claim)[1] if entry[0]]
        return abandoned or self._group_entries(client, ">", block)

    def _group_entries(self, client: Redis, start: str, block: int | None) -> list[_Entry]:
        # One at a time: what waits in a slow consumer's hand would be taken over, and done twice.
        options = ["COUNT", 1, *(["BLOCK", block] if block else [])]
        reply = command(
            client,
            "XREADGROUP",
            "GROUP",
            self._group,
            self._consumer,
            *options,
            "STREAMS",
            STREAM,
            start,
        )
        return list(reply[0][1]) if reply else []

    def _trimmed_unread(self, client: Redis) -> bytes | None:
        """The id of the newest trimmed entry, if this reader never got that far."""
        if not client.exists(STREAM):
            return None
        about = command(client, "XINFO STREAM", STREAM)
        first = about["first-entry"]
        newest: bytes = first[1].get(b"previous", b"0-0") if first else about["last-generated-id"]
        position = self._position or b"0-0"
        if self._group:
            groups = command(client, "XINFO GROUPS", STREAM)
            position = next(
                (g["last-delivered-id"] for g in groups if g["name"].decode() == self._group),
                position,
            )
        return newest if _order(newest) > _order(position) else None

    def _handed_over(self, client: Redis, entries: list[_Entry]) -> Iterator[Event | Gap]:
        if entries:
            asked_at = uptime()  # Taken first, so that any delay makes events seem older.
            self._clock_offset = server_seconds(client) - asked_at
        for entry_id, fields in entries:
            self._position = entry_id
            yield from self._items(entry_id, fields)
            if self._group:
                client.xack(STREAM, self._group, entry_id)

    def _items(self, entry_id: bytes, fields: dict[bytes, bytes]) -> Iterator[Event | Gap]:
        if not fields:
            yield Gap("an event was trimmed while it waited to be finished")
            return
        try:
            event = Event.model_validate_json(fields.get(STREAM_FIELD.encode(), b""))
        except ValidationError:
            _log.warning("passed over an entry that is no event", entry=entry_id.decode())
            return
        if event.id in self._seen:
            return
        if dropped := int(fields.get(b"dropped", 0)):
            yield Gap(f"{event.node} dropped {dropped} events because its outbox was full")
        yield event
        self._seen[event.id] = None
        if len(self._seen) > _REMEMBERED_EVENTS:
            self._seen.popitem(last=False)


def _order(entry_id: bytes) -> tuple[int, ...]:
    return tuple(map(int, entry_id.split(b"-")))
