"""People's names, which are text and never paths."""

import unicodedata

from sidelong_gallery.errors import GalleryError

MAX_NAME_LENGTH = 200
# Control characters, line breaks, and the stand-ins for bytes that were not text.
_FORBIDDEN_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}


def checked_name(typed: str) -> str:
    """The one spelling under which a name is stored and sought, whichever system typed it."""
    name = unicodedata.normalize("NFC", typed).strip()
    if not name:
        raise GalleryError("a name cannot be empty")
    if len(name) > MAX_NAME_LENGTH:
        raise GalleryError(f"{name[:20]!r}…: a name has at most {MAX_NAME_LENGTH} characters")
    if any(unicodedata.category(character) in _FORBIDDEN_CATEGORIES for character in name):
        raise GalleryError(f"{name!r}: a name must be one line of printable UTF-8 text")
    return name
