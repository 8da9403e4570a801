"""All that is held on one person, as it passes between galleries: from a backup or another box.

Absorbing dossiers in any order, any number of times, leads to the same gallery.
"""

from collections.abc import Callable
from dataclasses import dataclass

from sidelong_gallery.records import TemplateRecord
from sidelong_gallery.store import Store

Adapter = Callable[[list[TemplateRecord]], list[TemplateRecord]]
"""Gives templates the embeddings of this gallery's recogniser, where they have another's."""

_DETAILS = ("name", "roster_id", "consent", "expires_at", "enrolled_at")


@dataclass(frozen=True)
class Dossier:
    """One with no details is a tombstone."""

    id: str
    details: dict[str, tuple[int, str | None]]
    """When each was set, and its value."""
    templates: list[TemplateRecord]
    erased_templates: frozenset[str]

    def agrees_with(self, other: Dossier) -> bool:
        """Whether neither has anything to tell the other."""
        ours, theirs = ({record.id for record in each.templates} for each in (self, other))
        return (self.details, ours, self.erased_templates) == (
            other.details,
            theirs,
            other.erased_templates,
        )


def dossier_of(store: Store, person_id: str) -> Dossier | None:
    """None if the gallery has never heard of the id."""
    with store.snapshot():
        query = f"SELECT number, {', '.join(_DETAILS)} FROM people WHERE id = ?"
        for number, *values in store.database.rows(query, person_id):
            value_of = dict(zip(_DETAILS, values, strict=True))
            details = {key: (at, value_of[key]) for key, at in store.edits(number).items()}
            erased = store.database.rows("SELECT id FROM erased_templates WHERE person = ?", number)
            return Dossier(
                person_id, details, store.templates_of(number), frozenset(id for (id,) in erased)
            )
    return None


def absorb(store: Store, theirs: Dossier, adapt: Adapter) -> None:
    """Take in what is new. Erasure wins over all else, and of two edits the later wins."""
    with store.transaction():
        known = dossier_of(store, theirs.id)
        ours, number = known or Dossier(theirs.id, {}, [], frozenset()), store.number_for(theirs.id)
        if erased := theirs.erased_templates - ours.erased_templates:
            store.erase_templates(number, sorted(erased))
        if known and not known.details:
            return
        if not theirs.details:
            if known:
                store.erase(number)
            return
        later = {
            key: theirs.details[key]
            for key in _DETAILS
            if key in theirs.details and _rank(theirs, key) > _rank(ours, key)
        }
        if later:
            values = {key: value for key, (_, value) in later.items()}
            store.set_details(number, values, {key: at for key, (at, _) in later.items()})
            store.note(number, f"changed {', '.join(later)}" if known else "enrolled")
        owned = {record.id for record in ours.templates}
        new = [r for r in theirs.templates if r.id not in owned and not _was_erased(store, r)]
        for record in adapt(new) if new else []:
            store.add_template(number, record)


def _rank(dossier: Dossier, key: str) -> tuple[int, str]:
    at, value = dossier.details.get(key, (-1, None))
    return at, value or ""


def _was_erased(store: Store, record: TemplateRecord) -> bool:
    return bool(store.database.rows("SELECT 1 FROM erased_templates WHERE id = ?", record.id))
