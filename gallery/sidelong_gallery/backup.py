"""Copies of a gallery, or of one person's part of it, made while it is in use."""

import json
import os
import tempfile
import zipfile
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sidelong_faces.progress import Progress, no_progress
from sidelong_gallery.database import is_gallery
from sidelong_gallery.dossiers import Adapter, absorb, dossier_of
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.records import Person
from sidelong_gallery.store import Store

_PEOPLE_PER_TRANSACTION = 200


def back_up(store: Store, path: Path) -> None:
    """Write the gallery as it is at one moment. Only an earlier backup is ever replaced."""
    if not store.revision().people:
        raise GalleryError(
            f"{store.database.folder}: nobody was ever enrolled here; is it the right gallery?"
        )
    if path.exists() and (store.database.is_kept_in(path) or not is_gallery(path)):
        raise GalleryError(f"{path}: exists, and is no backup; name another file")
    with _drafted(path) as draft:
        store.database.copy_to(draft)


def restore(store: Store, backup: Store, adapt: Adapter, progress: Progress = no_progress) -> None:
    """Bring back all that the gallery lacks, except what has been erased. Nobody is lost by it."""
    if not store.count_people():  # They make another recogniser, so only a new gallery takes them.
        for recogniser, weights in backup.fitted.last_layers().items():
            store.fitted.install_last_layers(recogniser, weights)
    store.fitted.take_missing(backup.fitted)
    ids = [id for _, _, id in backup.changed_since(0, -1)]
    for start in progress(range(0, len(ids), _PEOPLE_PER_TRANSACTION), "Restoring"):
        with store.transaction():
            for id in ids[start : start + _PEOPLE_PER_TRANSACTION]:
                if dossier := dossier_of(backup, id):
                    absorb(store, dossier, adapt)
    store.database.scrub()


def export(store: Store, person: Person, path: Path) -> None:
    """Write a ZIP file of all that is held on a person: `person.json`, and their crops."""
    if path.exists():
        raise GalleryError(f"{path}: exists; name another file")
    with store.snapshot():
        records, log = store.templates_of(person.number), store.log(person)
    templates = [
        record.described()
        | {
            "crop": f"{record.id}.jpg",
            "recogniser": record.recogniser,
            "landmarks": array("f", record.landmarks).tolist(),
            "embeddings": array("f", record.embeddings).tolist(),
        }
        for record in records
    ]
    held = person.described() | {"templates": templates, "log": [entry._asdict() for entry in log]}
    with _drafted(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr("person.json", json.dumps(held, indent=1, ensure_ascii=False))
        for record in records:
            archive.writestr(f"{record.id}.jpg", record.jpeg)


@contextmanager
def _drafted(path: Path) -> Iterator[Path]:
    """An empty, private file that takes the place of `path` once it is whole and on disk."""
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.touch(0o600)
            yield draft
            with draft.open("rb") as file:
                os.fsync(file)
            draft.replace(path)
    except OSError as error:
        raise GalleryError(f"{path}: {error.strerror}") from error
