"""Scores events against a clip in which it is known who passes, when, and in which lane."""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from sidelong_daemon.events import Event
from sidelong_gallery.errors import DataError

TRUTH_FILE = "truth.json"
_LATE_SECONDS, _EARLY_SECONDS = 0.5, 0.01


class TruePassage(BaseModel, frozen=True):
    """Seconds and pixels. A stranger has no `person`."""

    person: str | None
    start: float
    end: float
    left: float
    right: float

    def explains(self, event: Event) -> bool:
        """Whether the event names this person, while they are in view and where they are."""
        in_time = self.start - _EARLY_SECONDS <= event.media_seconds <= self.end + _LATE_SECONDS
        in_lane = (
            event.box is not None and self.left <= (event.box[0] + event.box[2]) / 2 < self.right
        )
        return event.person == self.person and in_time and in_lane


@dataclass(frozen=True)
class PassageScores:
    """A retracted name still counts as false, since a door has opened by then."""

    enrolled_passages: int
    stranger_passages: int
    named: int
    false_names: int
    repeats: int
    median_seconds_to_name: float | None


def read_truth(folder: Path) -> list[TruePassage]:
    """The passages in the folder's `truth.json`."""
    path = folder / TRUTH_FILE
    try:
        return TypeAdapter(list[TruePassage]).validate_json(
            path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        )
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise DataError(f"{path}: {first['msg']}, at {list(first['loc'])}") from error


def score_passages(truth: list[TruePassage], events: Iterable[Event]) -> PassageScores:
    """Count the `identified` events that are right, repeated and wrong."""
    namings = [
        (event, next((p for p in truth if p.explains(event)), None))
        for event in events
        if event.type == "identified"
    ]
    right = [
        (passage, event.media_seconds - passage.start) for event, passage in namings if passage
    ]
    delays = dict(reversed(right)).values()  # The first of each passage's.
    strangers = sum(passage.person is None for passage in truth)
    return PassageScores(
        enrolled_passages=len(truth) - strangers,
        stranger_passages=strangers,
        named=len(delays),
        false_names=len(namings) - len(right),
        repeats=len(right) - len(delays),
        median_seconds_to_name=round(statistics.median(delays), 2) if delays else None,
    )
