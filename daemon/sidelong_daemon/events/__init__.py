"""The events that Sidelong publishes, and a way to read them. Needs no vision library."""

from sidelong_daemon.events.schema import STREAM, Event, EventType
from sidelong_daemon.events.subscriber import subscribe

__all__ = ["STREAM", "Event", "EventType", "subscribe"]
