"""Tells how old a camera's packets are when they are read."""

# Cameras whose timestamps run slow are waited for a little each frame. A long wait is a stall.
_FORGIVEN_WAIT_SECONDS = 0.1
_LONGEST_OPENING_SECONDS = 2.0
_LONGEST_STEP_SECONDS, _LONGEST_REORDERING_SECONDS = 5.0, 1.0


class Backlog:
    """Frames that queued up while the box was busy or frozen are read late, and must not seem new.

    The packet that came soonest after its timestamp counts as on time. Times are uptimes.
    """

    def __init__(self, opened_at: float) -> None:
        self._opened_at = opened_at
        self._origin: float | None = None
        self._stamp = 0.0
        self._captured_at = opened_at

    def captured_at(self, stamp: float | None, asked_at: float, read_at: float) -> float:
        """When a packet left the camera, given when the read of it began and ended."""
        if stamp is None:
            return read_at
        if self._origin is None:
            self._origin = min(read_at, self._opened_at + _LONGEST_OPENING_SECONDS) - stamp
        elif not -_LONGEST_REORDERING_SECONDS < stamp - self._stamp < _LONGEST_STEP_SECONDS:
            self._origin = self._captured_at - stamp  # The timestamps have jumped.
        self._origin = min(
            self._origin + min(read_at - asked_at, _FORGIVEN_WAIT_SECONDS), read_at - stamp
        )
        self._stamp, self._captured_at = stamp, self._origin + stamp
        return self._captured_at
