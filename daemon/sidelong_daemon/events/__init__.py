"""The events that Sidelong publishes, and ways to read them. Needs no vision library."""

from sidelong_daemon.events.boxes import Heartbeat, boxes
from sidelong_daemon.events.connection import RedisAddress
from sidelong_daemon.events.schema import STREAM, Event, EventType
from sidelong_daemon.events.subscriber import Gap, Subscriber

__all__ = [
    "STREAM",
    "Event",
    "EventType",
    "Gap",
    "Heartbeat",
    "RedisAddress",
    "Subscriber",
    "boxes",
]
