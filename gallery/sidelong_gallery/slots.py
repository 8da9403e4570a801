"""Puts embeddings and crops where erasure can overwrite them. `schema.sql` gives the reason."""

import sqlite3
from typing import Literal

_PICTURE_STEP_BYTES = 2048


def keep_vectors(sql: sqlite3.Connection, embeddings: bytes) -> int:
    """Returns their slot."""
    return _kept(sql, "vectors", embeddings)


def keep_picture(sql: sqlite3.Connection, jpeg: bytes) -> int:
    """Returns its slot. It is padded with zeros, so that vacant slots come in few sizes."""
    return _kept(sql, "pictures", jpeg + bytes(-len(jpeg) % _PICTURE_STEP_BYTES))


def unpadded(content: bytes) -> bytes:
    """The picture in a slot. No JPEG ends with a zero."""
    return content.rstrip(b"\0")


def _kept(sql: sqlite3.Connection, kind: Literal["vectors", "pictures"], content: bytes) -> int:
    place = "FROM vacancies WHERE kind = ? AND size = ?"
    [slot] = sql.execute(f"SELECT min(slot) {place}", [kind, len(content)]).fetchone()
    if slot is None:
        return sql.execute(f"INSERT INTO {kind} VALUES (NULL, ?)", [content]).lastrowid or 0
    sql.execute(f"DELETE {place} AND slot = ?", [kind, len(content), slot])
    sql.execute(f"UPDATE {kind} SET content = ? WHERE slot = ?", [content, slot])
    return int(slot)
