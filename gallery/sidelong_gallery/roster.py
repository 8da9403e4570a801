"""Rosters: CSV files with a row for each person, as spreadsheets save them."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TextIO

from sidelong_gallery.entries import Entry
from sidelong_gallery.errors import DataError, GalleryError
from sidelong_gallery.expiry import expiry_after
from sidelong_gallery.folders import files_under
from sidelong_gallery.names import checked_details
from sidelong_gallery.records import Details, Listing

MAX_MEGABYTES = 256
_SEPARATORS = ",;\t"
_HEADINGS = {
    "id": r"(roster|employee|staff|person|student|badge)?(id|number|no)",
    "name": r"(full|employee|person)?name",
    "photos": r"(photo|picture|image)(s|files?|paths?)?",
    "consent": r"consent(note|given)?",
    "expiry": r"(consent)?(expiry|expires|expiration)(date|at|on)?|validuntil",
}
_REQUIRED = ("name", "photos")
_MOST_TITLE_LINES = 50
_NO_CONSENT = re.compile(
    r"(no|n|not|none|false|0|withdrawn|refused|declined|revoked|denied|pending)\b(?![/.-]\w)",
    re.IGNORECASE,
)
_WITHDRAWN_AT = "1970-01-01T00:00:00Z"  # Past on any clock, and the same on every run.
_FORMULA = re.compile(r"(?:^|(?<=;))\s*[=+@-]")  # Some spreadsheets begin a cell at any semicolon.
_MANGLED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")


def read_roster(path: Path) -> list[Entry]:
    """All of it is checked first, so a mistake in any row is an error that enrols nobody."""
    entries: dict[object, Entry] = {}
    for line, cells in _rows(path):
        try:
            entry = _entry(cells, path.parent, f"{path}, line {line}")
            key = entry.details.get("roster_id") or ("name", entry.name)
            entries[key] = _joined(entries[key], entry) if key in entries else entry
        except (DataError, GalleryError) as error:
            raise DataError(f"{path}, line {line}: {error}") from error
    if not entries:
        raise DataError(f"{path}: lists nobody")
    return list(entries.values())


def write_roster(listings: Iterable[Listing], file: TextIO) -> None:
    """Everyone's details, for a spreadsheet. A cell that it would run gets an apostrophe first."""
    sheet = csv.writer(file, quoting=csv.QUOTE_ALL)
    sheet.writerow(["id", "name", "consent", "expiry", "templates", "person_id"])
    for person, templates in listings:
        expiry = (
            person.expires_at and f"{datetime.fromisoformat(person.expires_at).astimezone():%F}"
        )
        typed = (
            _FORMULA.sub(r"'\g<0>", text or "")
            for text in (person.roster_id, person.name, person.consent)
        )
        sheet.writerow([*typed, expiry, templates, person.id])


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    text = _without_titles(_text(path))
    separator = max(_SEPARATORS, key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        rows = (row for row in reader if "".join(row).strip())
        headings = next(rows, [])
        columns = _columns(headings, path)
        for row in rows:
            if "".join(row[len(headings) :]).strip():
                raise DataError(
                    f"{path}, line {reader.line_num}: has more cells than headings; "
                    f"quote those that hold {separator!r}"
                )
            cells = row + [""] * len(headings)
            yield reader.line_num, {kind: cells[place].strip() for kind, place in columns.items()}
    except csv.Error as error:
        raise DataError(
            f"{path}, line {reader.line_num}: {error}; is a quote left open?"
        ) from error


def _without_titles(text: str) -> str:
    """Empties the lines above the headings, so that the others keep their numbers."""
    lines = text.split("\n", _MOST_TITLE_LINES)
    for number, line in enumerate(lines[:_MOST_TITLE_LINES]):
        words = [_plain(cell) for cell in re.split(f"[{_SEPARATORS}]", line)]
        if all(any(re.fullmatch(_HEADINGS[kind], word) for word in words) for kind in _REQUIRED):
            return "\n" * number + "\n".join(lines[number:])
    return text


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).lower()


def _text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise DataError(f"{path}: larger than the limit of {MAX_MEGABYTES} MB; split it")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise DataError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error


def _columns(headings: list[str], path: Path) -> dict[str, int]:
    """The place of each column that matters. HR's own columns are passed over."""
    plain = list(map(_plain, headings))
    columns = {}
    for kind, pattern in _HEADINGS.items():
        places = [place for place, word in enumerate(plain) if word == kind] or [
            place for place, word in enumerate(plain) if re.fullmatch(pattern, word)
        ]
        if len(places) > 1:
            raise DataError(
                f"{path}: {len(places)} columns could be {kind!r}; give one that heading"
            )
        if places:
            columns[kind] = places[0]
        elif kind in _REQUIRED:
            raise DataError(
                f"{path}: its first row has no heading {kind!r}; "
                f"the headings are {', '.join(_HEADINGS)}"
            )
    # Passing over such a column would let in someone who should be kept out.
    for kind in {"consent", "expiry"} - columns.keys():
        for place, word in enumerate(plain):
            if kind[:5] in word and place not in columns.values():
                raise DataError(
                    f"{path}: is {headings[place]!r} the column {kind!r}? Give it that heading, "
                    "or remove it"
                )
    return columns


def _entry(cells: dict[str, str], folder: Path, place: str) -> Entry:
    details = Details(name=cells["name"])
    if roster_id := cells.get("id"):
        if _MANGLED_NUMBER.fullmatch(roster_id):
            raise DataError(
                f"the spreadsheet has shortened the id to {roster_id}; format that column as text"
            )
        details["roster_id"] = re.sub(r"^(\d+)\.0$", r"\1", roster_id)  # Exported as a float.
    if "consent" in cells:
        details["consent"] = cells["consent"]
    if "expiry" in cells:
        details["expires_at"] = expiry_after(cells["expiry"])
    details, refusal = checked_details(details), None
    if _NO_CONSENT.match(consent := cells.get("consent", "")):
        details["expires_at"] = _WITHDRAWN_AT
        refusal = (
            f"{place}: consent is {consent!r}, so they are not to be named; "
            "`sidelong remove` erases anyone who was enrolled"
        )
    return Entry(details["name"], _photos(cells["photos"], folder), details, refusal=refusal)


def _photos(cell: str, folder: Path) -> list[Path]:
    """The cell is one file or folder, or a list of them. Windows writes its slashes backwards."""
    names = [cell.replace("\\", "/")]
    for separators in (r"[;|\n]", ","):
        names = [
            part.strip()
            for name in names
            for part in ([name] if os.path.lexists(folder / name) else re.split(separators, name))
        ]
    return [file for name in names if name for file in files_under(folder / name)]


def _joined(earlier: Entry, later: Entry) -> Entry:
    """Rows for one person may each bring photos, but must agree on the rest."""
    if not later.details.get("roster_id"):
        raise DataError(
            f"{later.name!r} is listed twice; give each row an id, the same for one person"
        )
    if earlier.details != later.details:
        raise DataError(
            f"the id {later.details['roster_id']!r} is listed twice, with different details"
        )
    return replace(earlier, material=[*earlier.material, *later.material])
