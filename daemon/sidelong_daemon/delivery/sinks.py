"""What takes events, and the simple kinds."""

from collections import deque
from typing import Protocol, TextIO

from sidelong_daemon.events.schema import Event

_RECENT_EVENTS = 100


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


class RecentEvents:
    """Passes events on, and remembers the latest. It keeps no name for an erasure to miss."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._events: deque[Event] = deque(maxlen=_RECENT_EVENTS)

    def publish(self, event: Event) -> None:
        """Pass on one event."""
        self._sink.publish(event)
        self._events.append(
            event.model_copy(update=dict.fromkeys(("person", "roster_id", "template")))
        )

    def close(self) -> None:
        """Finish delivering."""
        self._sink.close()

    def newest_first(self) -> list[Event]:
        """Any thread may ask."""
        return list(self._events.copy())[::-1]


class ListSink:
    """Keeps events in memory."""

    def __init__(self) -> None:
        self.events: list[Event] = []

    def publish(self, event: Event) -> None:
        """Append the event."""
        self.events.append(event)

    def close(self) -> None:
        """Nothing is ever held back."""
