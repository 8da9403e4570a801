"""The gallery's SQLite file: its creation, its format version and its failures."""

import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

from sidelong_faces.ownership import hand_back
from sidelong_gallery.errors import GalleryError

FORMAT_VERSION = 1
FILE_NAME = "gallery.sqlite3"
_APPLICATION_ID, _APPLICATION_ID_OFFSET = b"Sdlg", 68
_LOCK_PATIENCE_SECONDS = 30


class Database:
    """One connection, for one thread at a time. Without a folder, it lives in memory.

    The file appears with the first write, so a command that only reads or fails leaves no trace.
    """

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self._connection = _connect(":memory:", None)
        self._awaited_file = folder / FILE_NAME if folder else None

    @classmethod
    def of_backup(cls, path: Path) -> Self:
        """A file that is only read, and that is checked whole first."""
        database = cls(None)
        database.close()
        database.folder = path
        with database._failures():
            if not is_gallery(path):
                raise GalleryError(f"{path}: not a Sidelong backup")
            database._connection = _connect(f"{path.absolute().as_uri()}?mode=ro", path)
        if database.rows("PRAGMA quick_check(1)") != [("ok",)]:
            raise GalleryError(f"{path}: this backup is damaged; use another")
        return database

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

    def rows(self, query: str, *values: object) -> list[Any]:
        """The result of one query."""
        with self._failures():
            self._open_file(create=False)
            return self._connection.execute(query, values).fetchall()

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds the pages of erased rows."""
        if self.rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            raise GalleryError(
                f"{self.folder}: erased, but a backup or another long reader still holds the old "
                "pages; they are overwritten when a daemon next starts or erases"
            )

    def copy_to(self, path: Path) -> None:
        """Fill an empty file with the gallery as it is now."""
        self.rows("VACUUM INTO ?", str(path.absolute()))

    def is_kept_in(self, path: Path) -> bool:
        """Whether `path` is the gallery's own file."""
        return self.folder is not None and path.samefile(self.folder / FILE_NAME)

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
        on_disk = _connect(path.absolute().as_uri(), path)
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


def is_gallery(path: Path) -> bool:
    """Whether the file's header says so."""
    try:
        with path.open("rb") as file:
            return file.read(_APPLICATION_ID_OFFSET + 4)[_APPLICATION_ID_OFFSET:] == _APPLICATION_ID
    except OSError as error:
        raise GalleryError(f"{path}: {error.strerror}") from error


def _connect(address: str, path: Path | None) -> sqlite3.Connection:
    connection = sqlite3.connect(
        address,
        timeout=_LOCK_PATIENCE_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    try:
        _prepare(connection, path, writable=not address.endswith("?mode=ro"))
    except BaseException:
        connection.close()
        raise
    return connection


def _prepare(connection: sqlite3.Connection, path: Path | None, *, writable: bool) -> None:
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_schema)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and application != int.from_bytes(_APPLICATION_ID):
        raise GalleryError(f"{path}: not a Sidelong gallery")
    if version > FORMAT_VERSION:
        raise GalleryError(f"{path}: has format {version}, which needs a newer Sidelong")
    connection.create_function("folded", 1, _folded, deterministic=True)
    if writable:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
        )
    if not tables:
        schema = files("sidelong_gallery").joinpath("schema.sql").read_text()
        connection.executescript(
            f"BEGIN IMMEDIATE; {schema}"
            f"PRAGMA application_id = {int.from_bytes(_APPLICATION_ID)};"
            f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        )


def _folded(text: str) -> str:
    """For searches that heed neither case nor accents."""
    if not text.isascii():
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        )
    return text.casefold()
