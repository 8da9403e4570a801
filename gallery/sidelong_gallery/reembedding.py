"""Moves a gallery to another recogniser, from its stored crops."""

from sidelong_faces.progress import Progress, no_progress
from sidelong_faces.recognition import Recogniser
from sidelong_gallery.slots import keep_vectors
from sidelong_gallery.store import Store
from sidelong_gallery.templates import reembedded

_BATCH = 32
_NOT_DONE = """
SELECT number FROM templates WHERE recogniser != ?1
AND number NOT IN (SELECT template FROM reembedded WHERE recogniser = ?1)
"""


def reembed_all(store: Store, recogniser: Recogniser, progress: Progress = no_progress) -> int:
    """Returns how many templates changed.

    The new embeddings gather beside the old, which stay in use until one transaction exchanges
    them all. An interrupted call has changed nothing, and the next goes on from where it stopped.
    """
    _prepare(store, recogniser, progress)
    with store.database.writing() as sql:
        _prepare(store, recogniser, no_progress)  # For those who were enrolled meanwhile.
        sql.execute("DELETE FROM reembedded WHERE recogniser != ?", [recogniser.name])
        changed = sql.execute(
            "UPDATE templates SET recogniser = reembedded.recogniser, vectors = reembedded.vectors"
            " FROM reembedded WHERE template = number"
        ).rowcount
        sql.execute("DELETE FROM reembedded")
        if changed:
            sql.execute("DELETE FROM views")
            sql.execute("UPDATE state SET rewrites = rewrites + 1")
            store.note(None, f"changed the recogniser to {recogniser.name}")
    return changed


def _prepare(store: Store, recogniser: Recogniser, progress: Progress) -> None:
    numbers = [number for (number,) in store.database.rows(_NOT_DONE, recogniser.name)]
    for start in progress(range(0, len(numbers), _BATCH), "Embedding"):
        old = {n: found[1] for n in numbers[start : start + _BATCH] if (found := store.template(n))}
        new = reembedded(list(old.values()), recogniser)
        with store.database.writing() as sql:
            for number, record in zip(old, new, strict=True):
                if store.template(number):  # Unless it has been erased meanwhile.
                    sql.execute("DELETE FROM reembedded WHERE template = ?", [number])
                    row = number, recogniser.name, keep_vectors(sql, record.embeddings)
                    sql.execute("INSERT INTO reembedded VALUES (?, ?, ?)", row)
