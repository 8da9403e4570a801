"""The record of who is enrolled. It deals in plain values, and needs no vision library."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sidelong_gallery.database import Database
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.names import checked_name

_ROWS_PER_PAGE = 4096

ViewRow = tuple[bool, int, int, bytes | None]
"""Whether the source was mirrored, the yaw and pitch, and the embeddings."""


@dataclass(frozen=True)
class Person:
    """The id is for life. The name is for people to read, and need not be unique."""

    id: str
    name: str


class Listing(NamedTuple):
    """A line of `sidelong people`."""

    person: Person
    templates: int
    enrolled_at: str


class TemplateRecord(NamedTuple):
    """All that is stored of one enrolled photo."""

    label: str
    digest: str
    yaw_degrees: float
    pitch_degrees: float
    roll_degrees: float
    recogniser: str
    alignment: str
    embeddings: bytes
    jpeg: bytes
    landmarks: bytes


class Revision(NamedTuple):
    """Changes whenever the gallery does, and says how."""

    newest_template: int
    erasures: int
    rewrites: int


class Store:
    """A gallery in `folder`, or in memory. Other processes may use the same folder."""

    def __init__(self, folder: Path | None) -> None:
        self._database = Database(folder)

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def snapshot(self) -> AbstractContextManager[object]:
        """Within this, all reads see the same gallery."""
        return self._database.reading()

    def transaction(self) -> AbstractContextManager[object]:
        """Within this, all writes happen or none does."""
        return self._database.writing()

    def people(self) -> list[Listing]:
        """Everyone, by name."""
        with self._database.reading() as sql:
            rows = sql.execute(
                "SELECT id, name, (SELECT count(*) FROM templates WHERE person_id = people.id),"
                " enrolled_at FROM people ORDER BY name, id"
            )
            return [Listing(Person(id, name), count, at) for id, name, count, at in rows]

    def count_people(self) -> int:
        """How many are enrolled."""
        with self._database.reading() as sql:
            return int(sql.execute("SELECT count(*) FROM people").fetchone()[0])

    def find(self, name_or_id: str) -> Person | None:
        """The one person with this name or id."""
        key = checked_name(name_or_id)
        with self._database.reading() as sql:
            rows = sql.execute("SELECT id, name FROM people WHERE name = ? OR id = ?", [key, key])
            found = [Person(*row) for row in rows]
        if len(found) > 1:
            ids = ", ".join(person.id for person in found)
            raise GalleryError(f"several people are called {key!r}; give one of their ids: {ids}")
        return found[0] if found else None

    def add(self, name: str, record: TemplateRecord) -> tuple[Person, int | None]:
        """Give a template to the person of this name, who may be new. A repeat gets no id."""
        *template, jpeg, landmarks = record
        with self._database.writing() as sql:
            self.check_recogniser(record.recogniser)
            person = self.find(name) or Person(uuid.uuid4().hex, checked_name(name))
            sql.execute(
                "INSERT OR IGNORE INTO people (id, name) VALUES (?, ?)", [person.id, person.name]
            )
            added = sql.execute(
                "INSERT INTO templates VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                " ON CONFLICT DO NOTHING RETURNING id",
                [person.id, *template],
            ).fetchall()
            if not added:
                return person, None
            sql.execute("INSERT INTO crops VALUES (?, ?, ?)", [added[0][0], jpeg, landmarks])
            return person, added[0][0]

    def remove(self, name_or_id: str) -> Person:
        """Erase a person and overwrite the space that they took."""
        person = self.find(name_or_id)
        if person is None:
            raise GalleryError(f"nobody called {name_or_id!r} is enrolled; see `sidelong people`")
        with self._database.writing() as sql:
            sql.execute("DELETE FROM people WHERE id = ?", [person.id])
            sql.execute("UPDATE revision SET erasures = erasures + 1")
        self._database.scrub()
        return person

    def check_recogniser(self, recogniser: str) -> None:
        """Refuse a gallery that holds another recogniser's embeddings."""
        with self._database.reading() as sql:
            other = sql.execute(
                "SELECT recogniser FROM templates WHERE recogniser < ? OR recogniser > ? LIMIT 1",
                [recogniser, recogniser],
            ).fetchone()
        if other:
            raise GalleryError(
                f"{self._database.folder}: was enrolled with {other[0]}, whose embeddings mean "
                f"nothing to {recogniser}; choose that recogniser, or run `sidelong reembed`"
            )

    def revision(self) -> Revision:
        """Cheap enough to ask for every frame."""
        with self._database.reading() as sql:
            query = (
                "SELECT (SELECT coalesce(max(id), 0) FROM templates), erasures, rewrites"
                " FROM revision"
            )
            return Revision(*sql.execute(query).fetchone())

    def template_ids(self, person: Person | None = None) -> list[int]:
        """The templates of one person, or of everyone."""
        with self._database.reading() as sql:
            if person is None:
                return [row[0] for row in sql.execute("SELECT id FROM templates")]
            rows = sql.execute(
                "SELECT id FROM templates WHERE person_id = ? ORDER BY id", [person.id]
            )
            return [row[0] for row in rows]

    def digests(self, person: Person) -> set[str]:
        """What tells that a file has been enrolled before."""
        with self._database.reading() as sql:
            rows = sql.execute("SELECT digest FROM templates WHERE person_id = ?", [person.id])
            return {row[0] for row in rows}

    def embeddings_after(
        self, template_id: int
    ) -> Iterator[list[tuple[int, str, float, float, float, bytes]]]:
        """Pages of (id, person's id, yaw, pitch, roll, embeddings), in the order of their ids."""
        with self._database.reading() as sql:
            rows = sql.execute(
                "SELECT id, person_id, yaw_degrees, pitch_degrees, roll_degrees, embeddings"
                " FROM templates WHERE id > ? ORDER BY id",
                [template_id],
            )
            while page := rows.fetchmany(_ROWS_PER_PAGE):
                yield page

    def template(self, template_id: int) -> tuple[Person, TemplateRecord] | None:
        """A template and its owner, unless they have just been erased."""
        with self._database.reading() as sql:
            row = sql.execute(
                "SELECT people.id, name, label, digest, yaw_degrees, pitch_degrees, roll_degrees,"
                " recogniser, alignment, embeddings, jpeg, landmarks FROM templates"
                " JOIN people ON people.id = person_id JOIN crops ON template_id = templates.id"
                " WHERE templates.id = ?",
                [template_id],
            ).fetchone()
        return (Person(*row[:2]), TemplateRecord(*row[2:])) if row else None

    def views(self, template_id: int, animator: str) -> list[ViewRow]:
        """The synthetic views that were prepared for a template."""
        with self._database.reading() as sql:
            return sql.execute(
                "SELECT mirrored, yaw_degrees, pitch_degrees, embeddings FROM views"
                " WHERE template_id = ? AND animator = ?",
                [template_id, animator],
            ).fetchall()

    def add_views(self, template_id: int, animator: str, views: list[ViewRow]) -> None:
        """Keep synthetic views, so that no stream has to render them."""
        with self._database.writing() as sql:
            rows = [(template_id, animator, *view) for view in views]
            sql.executemany("INSERT OR REPLACE INTO views VALUES (?, ?, ?, ?, ?, ?)", rows)

    def reembed(self, recogniser: str, embed: Callable[[TemplateRecord], bytes]) -> int:
        """Replace every embedding of another recogniser, in one transaction. Returns how many."""
        with self._database.writing() as sql:
            stale = sql.execute(
                "SELECT id FROM templates WHERE recogniser != ?", [recogniser]
            ).fetchall()
            for (template_id,) in stale:
                if found := self.template(template_id):
                    sql.execute(
                        "UPDATE templates SET recogniser = ?, embeddings = ? WHERE id = ?",
                        [recogniser, embed(found[1]), template_id],
                    )
                    sql.execute("DELETE FROM views WHERE template_id = ?", [template_id])
            sql.execute("UPDATE revision SET rewrites = rewrites + 1")
            return len(stale)

    def tuning(self, recogniser: str) -> tuple[bytes, bytes] | None:
        """The PTFRM and the calibration that were installed for a recogniser."""
        with self._database.reading() as sql:
            query = "SELECT ptfrm, calibration FROM tunings WHERE recogniser = ?"
            row = sql.execute(query, [recogniser]).fetchone()
        return (row[0], row[1]) if row else None

    def install_tuning(self, recogniser: str, ptfrm: bytes, calibration: bytes) -> None:
        """Replace both at once, since a calibration holds for one PTFRM only."""
        with self._database.writing() as sql:
            sql.execute(
                "INSERT OR REPLACE INTO tunings VALUES (?, ?, ?)", [recogniser, ptfrm, calibration]
            )
            sql.execute("UPDATE revision SET rewrites = rewrites + 1")

    def last_layers(self) -> dict[str, bytes]:
        """The retrained last layers that were installed, by the published recogniser's name."""
        with self._database.reading() as sql:
            return dict(sql.execute("SELECT recogniser, weights FROM last_layers"))

    def install_last_layers(self, recogniser: str, weights: bytes) -> None:
        """The caller embeds the templates again, in the same transaction."""
        with self._database.writing() as sql:
            sql.execute("INSERT OR REPLACE INTO last_layers VALUES (?, ?)", [recogniser, weights])

    def uninstall_all(self) -> None:
        """Forget all that was trained or calibrated."""
        with self._database.writing() as sql:
            sql.execute("DELETE FROM tunings")
            sql.execute("DELETE FROM last_layers")
            sql.execute("UPDATE revision SET rewrites = rewrites + 1")
