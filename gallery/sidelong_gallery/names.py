"""People's names and other details, which are text and never paths."""

import unicodedata

from sidelong_gallery.errors import GalleryError
from sidelong_gallery.records import Details

MAX_NAME_LENGTH, MAX_NOTE_LENGTH = 200, 1000
# Control characters, line breaks, and the stand-ins for bytes that were not text.
_FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}


def checked_name(typed: str) -> str:
    """The one spelling under which a name is stored and sought, whichever system typed it."""
    return _checked(typed, "a name", MAX_NAME_LENGTH)


def checked_details(details: Details) -> Details:
    """The details as they are stored. A blank one, other than the name, is none."""
    checked = details.copy()
    if "name" in details:
        checked["name"] = checked_name(details["name"])
    if (roster_id := details.get("roster_id")) is not None:
        checked["roster_id"] = (
            _checked(roster_id, "an id", MAX_NAME_LENGTH) if roster_id.strip() else None
        )
    if (consent := details.get("consent")) is not None:
        note = " ".join(consent.split())
        checked["consent"] = _checked(note, "a consent note", MAX_NOTE_LENGTH) if note else None
    return checked


def _checked(typed: str, kind: str, longest: int) -> str:
    text = unicodedata.normalize("NFC", typed).replace("\N{NO-BREAK SPACE}", " ").strip()
    if not text:
        raise GalleryError(f"{kind} cannot be empty")
    if len(text) > longest:
        raise GalleryError(f"{text[:20]!r}…: {kind} has at most {longest} characters")
    if any(unicodedata.category(character) in _FORBIDDEN_CATEGORIES for character in text):
        raise GalleryError(f"{text!r}: {kind} must be one line of printable UTF-8 text")
    return text
