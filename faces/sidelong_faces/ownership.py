"""Lets `sudo sidelong …` work on the service's files without taking them over."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def handed_back(*folders: Path) -> Iterator[None]:
    """Calls `hand_back` on each folder afterwards, even after a failure."""
    try:
        yield
    finally:
        for folder in folders:
            hand_back(folder)


def hand_back(folder: Path) -> None:
    """Give root's files in `folder` to the user who owns it or its parent, if one does.

    Links are never followed or changed: the user could aim them at any file of root's.
    """
    if os.geteuid() != 0 or folder.is_symlink() or not folder.is_dir():
        return
    owner = next(
        (found for path in (folder, folder.absolute().parent) if (found := path.stat()).st_uid),
        None,
    )
    if owner is None:
        return
    for _, _, names, descriptor in os.fwalk(folder):
        if os.fstat(descriptor).st_uid == 0:
            os.fchown(descriptor, owner.st_uid, owner.st_gid)
        for name in names:
            about = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
            if about.st_uid == 0 and stat.S_ISREG(about.st_mode) and about.st_nlink == 1:
                os.chown(name, owner.st_uid, owner.st_gid, dir_fd=descriptor, follow_symlinks=False)
