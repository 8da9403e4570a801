"""The weights that were trained or calibrated at a site, and are kept in its gallery."""

from sidelong_gallery.database import Database


class Fitted:
    """They are safetensors files. Any change has running daemons build their index anew."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def tuning(self, recogniser: str) -> tuple[bytes, bytes] | None:
        """The PTFRM and the calibration that were installed for a recogniser."""
        query = "SELECT ptfrm, calibration FROM tunings WHERE recogniser = ?"
        return next(iter(self._database.rows(query, recogniser)), None)

    def install_tuning(self, recogniser: str, ptfrm: bytes, calibration: bytes) -> None:
        """Replace both at once, since a calibration holds for one PTFRM only."""
        self._change(
            "INSERT OR REPLACE INTO tunings VALUES (?, ?, ?)", recogniser, ptfrm, calibration
        )

    def last_layers(self) -> dict[str, bytes]:
        """The retrained last layers that were installed, by the published recogniser's name."""
        return dict(self._database.rows("SELECT recogniser, weights FROM last_layers"))

    def install_last_layers(self, recogniser: str, weights: bytes) -> None:
        """The caller embeds the templates again, in the same transaction."""
        self._change("INSERT OR REPLACE INTO last_layers VALUES (?, ?)", recogniser, weights)

    def uninstall_all(self) -> None:
        """Forget all that was trained or calibrated."""
        with self._database.writing():
            self._change("DELETE FROM tunings")
            self._change("DELETE FROM last_layers")

    def take_missing(self, other: Fitted) -> None:
        """Copy another gallery's tunings, except where this one has its own."""
        for recogniser, *files in other._database.rows("SELECT * FROM tunings"):
            if self.tuning(recogniser) is None:
                self.install_tuning(recogniser, *files)

    def _change(self, statement: str, *values: object) -> None:
        with self._database.writing() as sql:
            sql.execute(statement, values)
            sql.execute("UPDATE state SET rewrites = rewrites + 1")
