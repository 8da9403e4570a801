"""Reads the stream of events."""

import socket
from collections.abc import Generator, Iterator
from typing import Any

import redis
import structlog
from pydantic import ValidationError

from sidelong_daemon.events.connection import TIMEOUT_SECONDS, connect, redis_errors
from sidelong_daemon.events.schema import STREAM, STREAM_FIELD, Event

_BLOCK_MILLISECONDS = TIMEOUT_SECONDS * 1000 // 3
_BATCH = 500

_Entry = tuple[bytes, dict[bytes, bytes]]

_log = structlog.get_logger()


def subscribe(
    url: str, *, group: str | None = None, history: bool = False, follow: bool = True
) -> Generator[Event]:
    """Yield events, fresh or not: ask `Event.is_fresh` before opening a door.

    Without a `group`, reading starts now, or with `history` at the oldest event. A group starts at
    the oldest and keeps its place in Redis; an event counts as done when the next is asked for, so
    one may come again after a crash. Without `follow`, reading ends at the end of the stream.
    """
    block = _BLOCK_MILLISECONDS if follow else None
    with redis_errors(url), connect(url) as client:
        entries = (
            _of_group(client, group, block) if group else _of_stream(client, block, history=history)
        )
        for entry_id, fields in entries:
            try:
                event = Event.model_validate_json(fields[STREAM_FIELD.encode()])
            except (KeyError, ValidationError):
                _log.warning("passed over an entry that is no event", entry=entry_id.decode())
            else:
                yield event


def _of_stream(client: redis.Redis, block: int | None, *, history: bool) -> Iterator[_Entry]:
    # "$" would skip whatever arrives between two reads.
    newest: Any = [] if history else client.xrevrange(STREAM, count=1)
    position = newest[0][0] if newest else b"0"
    while (entries := _entries(client.xread({STREAM: position}, _BATCH, block))) or block:
        for entry in entries:
            position = entry[0]
            yield entry


def _of_group(client: redis.Redis, group: str, block: int | None) -> Iterator[_Entry]:
    try:
        client.xgroup_create(STREAM, group, id="0", mkstream=True)
    except redis.ResponseError as error:
        if "BUSYGROUP" not in str(error):
            raise
    consumer = socket.gethostname()
    # First what this consumer took and never finished, then what is new.
    for start, wait in (("0", None), (">", block)):
        while (
            entries := _entries(client.xreadgroup(group, consumer, {STREAM: start}, _BATCH, wait))
        ) or wait:
            for entry in entries:
                yield entry
                client.xack(STREAM, group, entry[0])


def _entries(reply: Any) -> list[_Entry]:  # noqa: ANN401 - redis-py's replies have no useful type.
    return list(reply[0][1]) if reply else []
