"""The record of who is enrolled. It deals in plain values, and needs no vision library."""

import json
import os
import pwd
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from datetime import UTC, datetime
from pathlib import Path

from sidelong_gallery.database import Database
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.fitted import Fitted
from sidelong_gallery.names import checked_details, checked_name
from sidelong_gallery.records import (
    Details,
    Listing,
    LogEntry,
    Person,
    Revision,
    TemplateRecord,
    ViewRow,
    stamp,
)
from sidelong_gallery.slots import keep_picture, keep_vectors, unpadded

_ROWS_PER_PAGE = 4096
_PERSON = "people.id, people.number, name, roster_id, consent, expires_at, enrolled_at"
_NEXT_REVISION = "(SELECT coalesce(max(revision), 0) + 1 FROM people)"
_PLAIN_FIELDS = TemplateRecord._fields[:-2]

VectorRow = tuple[int, int, float, float, float, bytes]
"""A template's number, its person's number, its yaw, pitch and roll, and its embeddings."""


class Store:
    """A gallery in `folder`, or in memory, for one thread. Others may use the same folder.

    Its log puts each change down to `actor`, who by default is the user.
    """

    def __init__(self, folder: Path | Database | None, actor: str | None = None) -> None:
        self.database = folder if isinstance(folder, Database) else Database(folder)
        self.fitted = Fitted(self.database)
        self.actor = actor or _user()

    def close(self) -> None:
        """Release the file."""
        self.database.close()

    def snapshot(self) -> AbstractContextManager[object]:
        """Within this, all reads see the same gallery."""
        return self.database.reading()

    def transaction(self) -> AbstractContextManager[object]:
        """Within this, all writes happen or none does."""
        return self.database.writing()

    def revision(self) -> Revision:
        """Cheap enough to ask for every frame."""
        query = f"SELECT {_NEXT_REVISION} - 1, erasures, rewrites FROM state"
        return Revision(*self.database.rows(query)[0])

    def changed_since(self, revision: int, most: int) -> list[tuple[int, int, str]]:
        """The revision, number and id of the people who were changed or erased, earliest first."""
        query = "SELECT revision, number, id FROM people WHERE revision > ? ORDER BY 1 LIMIT ?"
        return self.database.rows(query, revision, most)

    # People

    def people(self, search: str = "", most: int = -1, skipped: int = 0) -> list[Listing]:
        """By name: everyone, or those with `search` in their name or as their roster id."""
        rows = self.database.rows(
            f"SELECT {_PERSON}, (SELECT count(*) FROM templates WHERE person = people.number)"
            " FROM people WHERE name NOT NULL"
            " AND (?1 = '' OR instr(folded(name), folded(?1)) OR roster_id = ?1)"
            " ORDER BY name, number LIMIT ?2 OFFSET ?3",
            search.strip(),
            most,
            skipped,
        )
        return [Listing(Person(*row), templates) for *row, templates in rows]

    def count_people(self) -> int:
        """How many are enrolled."""
        return int(self.database.rows("SELECT count(*) FROM people WHERE name NOT NULL")[0][0])

    def having(self, **details: str) -> list[Person]:
        """Those who have any one of these values of `id`, `name` or `roster_id`."""
        wanted = " OR ".join(f"{column} = ?" for column in details)
        query = f"SELECT {_PERSON} FROM people WHERE ({wanted}) AND +name NOT NULL"
        return [Person(*row) for row in self.database.rows(query, *details.values())]

    def find(self, key: str) -> Person | None:
        """The one person with this name, id or roster id."""
        key = checked_name(key)
        found = self.having(name=key, id=key, roster_id=key)
        if len(found) > 1:
            ids = ", ".join(person.id for person in found)
            raise GalleryError(f"several people are called {key!r}; give one of their ids: {ids}")
        return found[0] if found else None

    def get(self, key: str) -> Person:
        """As `find`, for someone who must be there."""
        if person := self.find(key):
            return person
        raise GalleryError(f"nobody called {key!r} is enrolled; see `sidelong people`")

    def is_erased(self, person_id: str) -> bool:
        """Whether the id has a tombstone."""
        return bool(
            self.database.rows("SELECT 1 FROM people WHERE id = ? AND name IS NULL", person_id)
        )

    def create(self, details: Details) -> Person:
        """A new person, even if another has the name."""
        with self.transaction():
            person_id = uuid.uuid4().hex
            number = self.number_for(person_id)
            self.set_details(
                number, {**checked_details(details), "enrolled_at": stamp(datetime.now(UTC))}
            )
            self.note(number, "enrolled")
            return self.get(person_id)

    def edit(self, person: Person, details: Details) -> Person:
        """Change those of the details that differ."""
        with self.transaction():
            person = self.get(person.id)
            changes = {k: v for k, v in checked_details(details).items() if v != getattr(person, k)}
            if changes:
                self.set_details(person.number, changes)
                self.note(person.number, f"changed {', '.join(changes)}")
            return self.get(person.id)

    def merge(self, person: Person, into: Person) -> None:
        """Give one's templates to the other, whose details stand. The first id is erased."""
        if person == into:
            raise GalleryError(f"{person.name!r} cannot be merged with themselves")
        with self.database.writing() as sql:
            numbers = self.get(into.id).number, self.get(person.id).number
            sql.execute("UPDATE templates SET person = ? WHERE person = ?", numbers)
            self.note(into.number, f"took the templates of {person.id}")
            self.erase(person.number)

    def remove(self, key: str) -> Person:
        """Erase a person and overwrite the space that they took."""
        with self.transaction():
            person = self.get(key)
            self.erase_templates(
                person.number, [each.id for each in self.templates_of(person.number)]
            )
            self.erase(person.number)
        self.database.scrub()
        return person

    def log(self, person: Person | None = None) -> list[LogEntry]:
        """All changes, or those to one person, oldest first."""
        rows = self.database.rows(
            "SELECT at, actor, people.id, action FROM log LEFT JOIN people ON number = person"
            f" WHERE {'person = ?' if person else '? IS NULL'} ORDER BY log.rowid",
            person.number if person else None,
        )
        return [LogEntry(*row) for row in rows]

    # Templates

    def add(self, name: str, record: TemplateRecord) -> Person:
        """Give a template to the person of this name, who may be new."""
        with self.transaction():
            person = self.find(name) or self.create({"name": name})
            self.add_template(person.number, record)
            return person

    def add_template(self, person_number: int, record: TemplateRecord) -> int:
        """Returns the template's number."""
        *plain, embeddings, jpeg = record
        with self.database.writing() as sql:
            self.check_recogniser(record.recogniser)
            added = sql.execute(
                f"INSERT INTO templates (person, vectors, picture, {', '.join(_PLAIN_FIELDS)})"
                f" VALUES (?, ?, ?{', ?' * len(plain)})",
                [person_number, keep_vectors(sql, embeddings), keep_picture(sql, jpeg), *plain],
            )
            self.note(person_number, f"added template {record.id}")
            return added.lastrowid or 0

    def remove_template(self, person: Person, key: str) -> TemplateRecord:
        """Erase the one of a person's templates that has this id or label."""
        with self.transaction():
            records = self.templates_of(person.number)
            meant = [record for record in records if key in {record.id, record.label}]
            if len(meant) != 1:
                raise GalleryError(
                    f"{person.name!r} has {len(meant) or 'no'} templates called {key!r}; "
                    "give an id from `sidelong people show`"
                )
            if len(records) == 1:
                raise GalleryError(
                    f"that is the only template of {person.name!r}; enrol another first, "
                    "or remove the person"
                )
            self.erase_templates(person.number, [meant[0].id])
        self.database.scrub()
        return meant[0]

    def template(self, number: int) -> tuple[Person, TemplateRecord] | None:
        """A template and its owner, unless it has just been erased."""
        return next(self._templates("templates.number", number), None)

    def templates_of(self, person_number: int) -> list[TemplateRecord]:
        """Oldest first."""
        return [record for _, record in self._templates("person", person_number)]

    def digests(self, person: Person) -> set[str]:
        """What tells that a file has been enrolled before."""
        rows = self.database.rows("SELECT digest FROM templates WHERE person = ?", person.number)
        return {digest for (digest,) in rows}

    def vectors(self, people: list[int] | None = None) -> Iterator[list[VectorRow]]:
        """Pages of the templates of the people with these numbers, or of everyone."""
        chosen = "? NOT NULL" if people is None else "person IN (SELECT value FROM json_each(?))"
        with self.database.reading() as sql:
            rows = sql.execute(
                "SELECT number, person, yaw_degrees, pitch_degrees, roll_degrees, content"
                f" FROM templates CROSS JOIN vectors ON slot = templates.vectors WHERE {chosen}",
                [json.dumps(people)],
            )
            while page := rows.fetchmany(_ROWS_PER_PAGE):
                yield page

    def check_recogniser(self, recogniser: str) -> None:
        """Refuse a gallery that holds another recogniser's embeddings."""
        query = "SELECT recogniser FROM templates WHERE recogniser < ?1 OR recogniser > ?1 LIMIT 1"
        for (other,) in self.database.rows(query, recogniser):
            raise GalleryError(
                f"{self.database.folder}: was enrolled with {other}, whose embeddings mean "
                f"nothing to {recogniser}; choose that recogniser, or run `sidelong reembed`"
            )

    def views(self, template_number: int, animator: str) -> list[ViewRow]:
        """The synthetic views that were prepared for a template."""
        return self.database.rows(
            "SELECT mirrored, yaw_degrees, pitch_degrees, content FROM views"
            " LEFT JOIN vectors ON slot = views.vectors WHERE template = ? AND animator = ?",
            template_number,
            animator,
        )

    def add_views(self, template_number: int, animator: str, views: list[ViewRow]) -> None:
        """Keep a new template's synthetic views, so that no stream has to render them."""
        with self.database.writing() as sql:
            rows = [
                (template_number, animator, *turn, view and keep_vectors(sql, view))
                for *turn, view in views
            ]
            sql.executemany("INSERT INTO views VALUES (?, ?, ?, ?, ?, ?)", rows)

    # The steps that changes are made of, here and in `dossiers`

    def number_for(self, person_id: str) -> int:
        """The id's row, which is made as a tombstone if there is none."""
        with self.database.writing() as sql:
            sql.execute(
                f"INSERT OR IGNORE INTO people (id, revision) VALUES (?, {_NEXT_REVISION})",
                [person_id],
            )
            return int(
                sql.execute("SELECT number FROM people WHERE id = ?", [person_id]).fetchone()[0]
            )

    def edits(self, number: int) -> dict[str, int]:
        """When each of a person's details was last set."""
        [(text,)] = self.database.rows("SELECT edits FROM people WHERE number = ?", number)
        return dict(json.loads(text))

    def set_details(
        self, number: int, values: Mapping[str, object], edits: Mapping[str, int] | None = None
    ) -> None:
        """Unless `edits` says when, each value counts as later than the one that it replaces."""
        with self.database.writing() as sql:
            before, now = self.edits(number), time.time_ns() // 1000
            edits = before | dict(
                edits or {key: max(now, before.get(key, 0) + 1) for key in values}
            )
            sql.execute(
                f"UPDATE people SET {' = ?, '.join(values)} = ?, edits = ? WHERE number = ?",
                [*values.values(), json.dumps(edits), number],
            )

    def erase(self, number: int) -> None:
        """Leave only a tombstone. Their templates get none: a merge may have moved them."""
        with self.database.writing() as sql:
            sql.execute("DELETE FROM templates WHERE person = ?", [number])
            sql.execute("UPDATE state SET erasures = erasures + 1")
            sql.execute(
                "UPDATE people SET (name, roster_id, consent, expires_at, enrolled_at, edits)"
                " = (NULL, NULL, NULL, NULL, NULL, '{}') WHERE number = ?",
                [number],
            )
            self.note(number, "erased")

    def erase_templates(self, person_number: int, ids: Iterable[str]) -> None:
        """Erase templates that were this person's, whoever has them now."""
        with self.database.writing() as sql:
            for id in ids:
                sql.execute(
                    "INSERT OR IGNORE INTO erased_templates VALUES (?, ?)", [id, person_number]
                )
                owners = sql.execute(
                    "DELETE FROM templates WHERE id = ? RETURNING person", [id]
                ).fetchall()
                for owner in {person_number, *(owner for (owner,) in owners)}:
                    self.note(owner, f"erased template {id}")
            sql.execute("UPDATE state SET erasures = erasures + 1")

    def note(self, person_number: int | None, action: str) -> None:
        """Log a change, and let followers know of it."""
        with self.database.writing() as sql:
            sql.execute(
                "INSERT INTO log (actor, person, action) VALUES (?, ?, ?)",
                [self.actor, person_number, action],
            )
            self.touch(person_number)

    def touch(self, person_number: int | None) -> None:
        """Have followers look at the person again."""
        with self.database.writing() as sql:
            sql.execute(
                f"UPDATE people SET revision = {_NEXT_REVISION} WHERE number = ?", [person_number]
            )

    def _templates(self, column: str, number: int) -> Iterator[tuple[Person, TemplateRecord]]:
        rows = self.database.rows(
            f"SELECT {_PERSON}, templates.{', '.join(_PLAIN_FIELDS)}, vectors.content, "
            "pictures.content"
            " FROM templates JOIN people ON people.number = person"
            " JOIN vectors ON vectors.slot = templates.vectors JOIN pictures ON pictures.slot "
            "= picture"
            f" WHERE {column} = ? ORDER BY templates.number",
            number,
        )
        for *values, picture in rows:
            yield Person(*values[:7]), TemplateRecord._make([*values[7:], unpadded(picture)])


def _user() -> str:
    with suppress(KeyError):  # A container's user may have no name.
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return f"user {os.getuid()}"
