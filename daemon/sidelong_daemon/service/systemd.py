"""systemd's notification protocol."""

import os
import socket
from contextlib import suppress


def under_systemd() -> bool:
    """Whether this process runs as a `Type=notify` service."""
    return bool(os.environ.get("NOTIFY_SOCKET"))


def notify(*assignments: str) -> None:
    """Send one message, if this process runs as a `Type=notify` service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        # A message that is lost must not stop recognition. The watchdog deals with a lasting fault.
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel, suppress(OSError):
            path = f"\0{address[1:]}" if address.startswith("@") else address
            channel.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, path)


def watchdog_seconds() -> float | None:
    """How long systemd waits for a sign of life, if it does."""
    microseconds = os.environ.get("WATCHDOG_USEC")
    return int(microseconds) / 1e6 if microseconds else None
