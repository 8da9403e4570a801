"""Finds people's files in a folder tree, passing over what operating systems leave in it."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from sidelong_gallery.errors import DataError

_LITTER = {
    "thumbs.db",
    "ehthumbs.db",
    "desktop.ini",
    "__macosx",
    "@eadir",
    "icon\r",
    "$recycle.bin",
}
_LITTER_SUFFIXES = {".aae", ".xmp"}


@dataclass
class PeopleFolder:
    """A folder that holds a folder for each person."""

    files_by_name: dict[str, list[Path]] = field(default_factory=dict)
    strays: list[Path] = field(default_factory=list)
    """Files that lie in nobody's folder."""


def read_people_folder(root: Path) -> PeopleFolder:
    """Each folder's name is a person's name, and all files below it are theirs."""
    found = PeopleFolder()
    for entry in _entries(root):
        if entry.is_dir():
            found.files_by_name[entry.name] = list(files_under(entry))
        else:
            found.strays.append(entry)
    return found


def files_under(path: Path) -> Iterator[Path]:
    """The files below a folder, in order of name; or `path` itself if it is no folder."""
    if not path.is_dir():
        yield path
        return
    for entry in _entries(path):
        if not (entry.is_symlink() and entry.is_dir()):  # A link could lead round in a circle.
            yield from files_under(entry)


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 - It fails here, and not while iterating.
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from error
    return [folder / name for name in names if not _is_litter(name)]


def _is_litter(name: str) -> bool:
    return (
        name.startswith(".")
        or name.lower() in _LITTER
        or Path(name).suffix.lower() in _LITTER_SUFFIXES
    )
