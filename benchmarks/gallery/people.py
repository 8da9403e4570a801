"""Galleries to measure on: CFP's people, and made-up ones to pad them with."""

import uuid
from contextlib import closing
from pathlib import Path

import numpy as np

from sidelong_faces.arrays import floats
from sidelong_gallery.store import Store
from sidelong_gallery.templates import packed, unpacked

_ROWS_AT_A_TIME = 50_000


def link_frontals(cfp: Path, folder: Path, people: int = 500, photos: int = 10) -> Path:
    """A folder to enrol, with the first of each person's frontal photos."""
    for person in sorted((cfp / "Data/Images").iterdir())[:people]:
        (folder / person.name).mkdir(parents=True)
        for photo in sorted((person / "frontal").iterdir())[:photos]:
            (folder / person.name / photo.name).symlink_to(photo.absolute())
    return folder


def pad(gallery: Path, size: int, real: int) -> None:
    """Add people with one template each, drawn from a Gaussian fitted to the first `real` ones.

    They all show the first template's crop, so none of them may be erased.
    """
    with closing(Store(gallery)) as store, store.database.writing() as sql:
        rows = sql.execute("SELECT content FROM vectors LIMIT ?", [real]).fetchall()
        known = unpacked(b"".join(content for (content,) in rows), len(rows), -1)
        mean, centred = known.mean(axis=0), floats((known - known.mean(axis=0)) / len(known) ** 0.5)
        while (missing := size - sql.execute("SELECT count(*) FROM templates").fetchone()[0]) > 0:
            first = 1 + sql.execute("SELECT max(revision) FROM people").fetchone()[0]
            numbers = range(first, first + min(missing, _ROWS_AT_A_TIME))
            weights = np.random.default_rng(first).standard_normal(
                (len(numbers), len(known)), np.float32
            )
            sql.executemany(
                "INSERT INTO vectors VALUES (?, ?)",
                zip(numbers, map(packed, floats(mean + weights @ centred)), strict=True),
            )
            sql.executemany(
                "INSERT INTO people (number, id, revision, name, enrolled_at)"
                " VALUES (?1, ?2, ?1, 'Person ' || ?1, strftime('%Y-%m-%dT%H:%M:%SZ'))",
                ((number, uuid.uuid4().hex) for number in numbers),
            )
            sql.execute(
                "INSERT INTO templates SELECT NULL, people.number, 0, 0, 0, people.number, picture,"
                " recogniser, substr(people.id, 17), label, digest, merit, alignment, landmarks"
                " FROM people, templates WHERE templates.number = 1 AND people.number >= ?",
                [first],
            )
