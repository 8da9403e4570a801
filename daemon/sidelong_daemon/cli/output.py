"""Results go to standard output; messages and progress go to standard error."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


def printable(text: str) -> str:
    """`text` on one line, with nothing in it that a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\u200c\u200d\xa0\u3000" else repr(c)[1:-1] for c in text
    )


def say(text: str) -> None:
    """Print a line of the result."""
    print(printable(text), flush=True)  # noqa: T201


def tell(text: str) -> None:
    """Print a line that is not part of the result."""
    print(printable(text), file=sys.stderr, flush=True)  # noqa: T201


def complain(problem: object) -> None:
    """Print a failure."""
    tell(f"error: {problem}")


def say_json(record: object) -> None:
    """Print a JSON line."""
    print(json.dumps(record), flush=True)  # noqa: T201


def say_records(records: Iterable[object]) -> None:
    """Print many JSON lines."""
    sys.stdout.writelines(f"{json.dumps(record)}\n" for record in records)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, never wrapped or cut, so that a name can be copied out of them."""
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)
        )
        print("  ".join(cells).rstrip())  # noqa: T201


def counted(number: int, one: str, many: str | None = None) -> str:
    """`1 photo`, `2 photos`."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Bars that show only on a terminal, and vanish when done."""
    from rich.console import Console
    from rich.progress import Progress

    terminal = sys.stderr.isatty()
    with Progress(
        console=Console(stderr=True),
        transient=True,
        disable=not terminal,
        redirect_stdout=sys.stdout.isatty(),
    ) as progress:
        yield progress


def tracked[Item](items: Sequence[Item], description: str) -> Iterator[Item]:
    """`items`, behind a progress bar."""
    with progress_bars() as progress:
        yield from progress.track(items, description=description)
