"""How long work tells its caller how far it has come."""

from collections.abc import Iterable, Sequence
from typing import Protocol


class Progress(Protocol):
    """Yields the items that it is given, and may show a bar as it does."""

    def __call__[Item](self, items: Sequence[Item], description: str, /) -> Iterable[Item]:
        """`description` is a word or two for the work."""


def no_progress[Item](items: Sequence[Item], _description: str) -> Iterable[Item]:
    """Shows nothing."""
    return items
