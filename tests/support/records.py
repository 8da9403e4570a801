"""Made-up templates, for tests that need no face."""

import secrets
import subprocess

from sidelong_gallery.records import TemplateRecord


def record(**changes):
    id = secrets.token_hex(8)
    plain = TemplateRecord(
        id, "a.jpg", id, 0.5, 1.0, 2.0, 3.0, "sface", "refiner", b"land", b"vect", b"jpeg"
    )
    return plain._replace(**changes)


def contents_of(folder):
    """Read by another process: closing a file would release this one's SQLite locks on it."""
    return subprocess.check_output(["find", folder, "-type", "f", "-exec", "cat", "{}", "+"])
