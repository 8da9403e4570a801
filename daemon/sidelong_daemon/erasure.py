"""Carries an erasure beyond the gallery's own file, to every other copy on the box."""

import shutil
from pathlib import Path

from sidelong_gallery.store import Store

FITTING_FOLDER = "unfinished-fitting"
"""In the gallery's folder. It holds embeddings until `train` or `calibrate` finishes."""


def erase_copies(store: Store, folder: Path) -> None:
    """Call after people have been erased from the gallery in `folder`."""
    shutil.rmtree(folder / FITTING_FOLDER, ignore_errors=True)
    scrub_files(store, folder)


def scrub_files(store: Store, folder: Path) -> None:
    """Finish what an erasure that was interrupted may have left undone."""
    from sidelong_daemon.delivery.outbox import anonymise, outbox_files

    for path in outbox_files(folder):
        anonymise(path, store.is_erased)
    store.database.scrub()
