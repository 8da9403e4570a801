"""Reads a day as people and spreadsheets write it."""

import re
from contextlib import suppress
from datetime import date, datetime, time

from dateutil import parser

from sidelong_gallery.errors import DataError
from sidelong_gallery.records import Details, stamp

_LAST_YEAR = 9000


def details_of(consent: str | None, last_day: str | None) -> Details:
    """Those of the two that were given."""
    details = Details() if consent is None else Details(consent=consent)
    if last_day is not None:
        details["expires_at"] = expiry_after(last_day)
    return details


def expiry_after(typed: str) -> str | None:
    """The end of that day in this box's time zone, as it is stored; None for a blank or `never`."""
    text = typed.strip()
    if text.lower() in {"", "never", "none", "n/a", "-"}:
        return None
    readings = set()
    for day_first in _orders(text):
        with suppress(ValueError, OverflowError):
            readings |= _readings(text, day_first=day_first)
    if not readings:
        raise DataError(f"{text!r} is not a date; write it as 2030-12-31")
    if len(readings) > 1:
        raise DataError(f"{text!r} could mean more than one day; write it as 2030-12-31")
    [day] = readings
    # HR systems write 9999-12-31 for never.
    return None if day.year > _LAST_YEAR else stamp(datetime.combine(day, time.max))


def _orders(text: str) -> list[bool]:
    """Whether the day may stand before the month."""
    if re.match(r"\d{4}", text):
        return [False]
    return [True] if re.match(r"\d+\.\d+\.", text) else [True, False]


def _readings(text: str, *, day_first: bool) -> set[date]:
    """The parser fills in what is missing, so two defaults make that show as ambiguity."""
    defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)  # noqa: DTZ001 - Only their days count.
    return {
        parser.parse(text, dayfirst=day_first, default=each, ignoretz=True).date()
        for each in defaults
    }
