"""Carries the outbox's events to Redis, over one connection."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from redis import ConnectionError as RedisConnectionError

from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.outbox import Outbox, Parcel
from sidelong_daemon.events.boxes import HEARTBEAT_LIFE_SECONDS, NODES_KEY, Heartbeat, heartbeat_key
from sidelong_daemon.events.connection import RedisAddress, command, server_seconds
from sidelong_daemon.events.schema import STREAM, STREAM_FIELD, Event, side_key

if TYPE_CHECKING:
    from sidelong_daemon.settings import RedisSettings

_BATCH = 200
_WAIT_MILLISECONDS = 100
# A master that has just lost its replica may be about to be replaced by it.
_REPLICA_GRACE_SECONDS = 30.0
_TOLERATED_SKEW_SECONDS = 0.25

# One step in Redis: pass over a repeat, add the entry, and publish it only if it is fresh *now*.
# A repeat still writes, so that WAIT covers the entry that an earlier connection added.
_APPEND = """
local stream, last, mark = KEYS[1], KEYS[2], KEYS[3]
local number, field, event, dropped, fresh_until, length, life = unpack(ARGV)
local delivered = tonumber(redis.call('GET', mark) or 0)
if tonumber(number) > delivered then
    local previous = redis.call('EXISTS', stream) == 1 and redis.call('GET', last) or '0-0'
    redis.call('SET', last, redis.call(
        'XADD', stream, 'MAXLEN', '~', length, '*',
        field, event, 'previous', previous, 'dropped', dropped))
    delivered = tonumber(number)
end
redis.call('SET', mark, delivered, 'EX', life)
local now = redis.call('TIME')
if delivered == tonumber(number) and now[1] + now[2] / 1e6 < tonumber(fresh_until) then
    redis.pcall('PUBLISH', stream, event)
end
"""


class Courier:
    """Any failure ends it. The next one starts again from the oldest event that is not safe yet."""

    def __init__(self, address: RedisAddress, outbox: Outbox, settings: RedisSettings) -> None:
        self._address = address
        self._outbox = outbox
        self._stream_length = settings.stream_length
        self._stream_seconds = round(settings.stream_days * 86_400)
        self._server = address.locate()
        self._client = address.connect()
        self._connection_id: int | None = None
        self._sent = self._released = 0
        self._replica_seen_at = uptime() if address.sentinels else -_REPLICA_GRACE_SECONDS
        self.skew_seconds = 0.0
        """How far this box's clock is ahead of Redis's."""

    def close(self) -> None:
        """Hang up."""
        self._client.close()

    def deliver(self) -> bool:
        """Send a batch, and release what is safe. Returns whether there may be more to send."""
        parcels = self._outbox.after(self._sent, _BATCH)
        if not parcels and self._sent == self._released:
            return False
        now = self._read_clock()
        with self._client.pipeline(transaction=False) as batch:
            for parcel in parcels:
                event = self._by_servers_clock(parcel, *now)
                fresh_until = event.expires_at.timestamp() if event.live else 0
                keys = STREAM, side_key("last"), side_key(f"delivered:{parcel.run}")
                entry = parcel.number, STREAM_FIELD, event.model_dump_json(), parcel.dropped_before
                batch.eval(
                    _APPEND,
                    3,
                    *keys,
                    *entry,
                    fresh_until,
                    self._stream_length,
                    self._stream_seconds + 1,
                )
            batch.execute()
        self._sent = parcels[-1].number if parcels else self._sent
        if self._is_replicated():
            self._outbox.release(self._sent)
            self._released = self._sent
        return len(parcels) == _BATCH

    def keep_house(self, node: str, heartbeat: Heartbeat | None) -> None:
        """Beat, trim old events, and make sure that this is still the right server."""
        if self._address.locate() != self._server:
            raise RedisConnectionError("the stream has moved to another server")
        server_now, _ = self._read_clock()
        self._count_replicas()
        command(
            self._client, "XTRIM", STREAM, "MINID", int(1000 * (server_now - self._stream_seconds))
        )
        if heartbeat:
            self._client.sadd(NODES_KEY, node)
            self._client.set(
                heartbeat_key(node), heartbeat.model_dump_json(), ex=HEARTBEAT_LIFE_SECONDS
            )

    def _read_clock(self) -> tuple[float, float]:
        """Redis's time, and an uptime taken after it, so that any delay makes events seem older."""
        server_now = server_seconds(self._client)
        self.skew_seconds = datetime.now(UTC).timestamp() - server_now
        return server_now, uptime()

    def _by_servers_clock(self, parcel: Parcel, server_now: float, own_now: float) -> Event:
        """The event with its times put right, if this box's clock was wrong when it was made."""
        event = parcel.event
        if parcel.captured_uptime is None:
            expiry = min(event.expires_at, datetime.fromtimestamp(server_now, UTC))
            return event.model_copy(update={"expires_at": expiry})
        captured_at = datetime.fromtimestamp(server_now - (own_now - parcel.captured_uptime), UTC)
        error = captured_at - event.captured_at
        if abs(error.total_seconds()) <= _TOLERATED_SKEW_SECONDS:
            return event
        return event.model_copy(
            update={"captured_at": captured_at, "expires_at": event.expires_at + error}
        )

    def _count_replicas(self) -> int:
        replicas = int(command(self._client, "INFO", "replication")["connected_slaves"])
        # The client reconnects in silence, and what it sent before may have died with the server.
        connection_id = command(self._client, "CLIENT", "ID")
        if self._connection_id not in {None, connection_id}:
            raise RedisConnectionError("the connection was made again")
        self._connection_id = connection_id
        if replicas:
            self._replica_seen_at = uptime()
        return replicas

    def _is_replicated(self) -> bool:
        if self._count_replicas():
            return bool(command(self._client, "WAIT", 1, _WAIT_MILLISECONDS))
        return uptime() - self._replica_seen_at >= _REPLICA_GRACE_SECONDS
