"""The gallery's SQLite file: its creation, its format version and its failures."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

from sidelong_faces.ownership import hand_back
from sidelong_gallery.errors import GalleryError

FORMAT_VERSION = 1
FILE_NAME = "gallery.sqlite3"
_APPLICATION_ID = int.from_bytes(b"Sdlg")
_LOCK_PATIENCE_SECONDS = 30


class Database:
    """One connection, for one thread at a time. Without a folder, it lives in memory.

    The file appears with the first write, so a command that only reads or fails leaves no trace.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._connection = _connect(":memory:")
        self._awaited_file = folder / FILE_NAME if folder else None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A consistent view, which other processes' writes do not disturb."""
        with self._transaction("BEGIN", create=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """A transaction: all of it happens, or none."""
        with self._transaction("BEGIN IMMEDIATE", create=True) as connection:
            yield connection

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds the pages of erased rows."""
        with self._failures():
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        """Release the file."""
        self._connection.close()

    @contextmanager
    def _transaction(self, begin: str, *, create: bool) -> Iterator[sqlite3.Connection]:
        with self._failures():
            if self._connection.in_transaction:  # It joins the one that its caller began.
                yield self._connection
                return
            self._open_file(create=create)
            with self._connection:
                self._connection.execute(begin)
                yield self._connection

    def _open_file(self, *, create: bool) -> None:
        path = self._awaited_file
        if path is None:
            return
        if path.parent.is_file():
            raise GalleryError(f"{path.parent}: is a file, but a gallery is a folder")
        if not path.exists():
            if not create:
                return
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(0o600)  # SQLite gives its side files the same mode and owner.
            hand_back(path.parent)  # At once, since a running daemon is waiting for this file.
        on_disk = _connect(path)
        self._connection.close()
        self._connection, self._awaited_file = on_disk, None

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise GalleryError(f"{self.folder or 'gallery'}: {error}") from error
        except OSError as error:
            raise GalleryError(f"{self.folder}: {error.strerror}") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, _LOCK_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        _prepare(connection, path)
    except BaseException:
        connection.close()
        raise
    return connection


def _prepare(connection: sqlite3.Connection, path: Path | str) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise GalleryError(f"{path}: not a Sidelong gallery")
    if version > FORMAT_VERSION:
        raise GalleryError(f"{path}: has format {version}, which needs a newer Sidelong")
    connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
    if not tables:
        schema = files("sidelong_gallery").joinpath("schema.sql").read_text()
        connection.executescript(
            f"PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; {schema}"
            f"PRAGMA application_id = {_APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )
