"""What takes events, and the two simple kinds."""

from typing import Protocol, TextIO

from sidelong_daemon.events.schema import Event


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
