"""Kills commands while they write to the gallery, and checks what is left."""

import random
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from benchmarks.command import SIDELONG, seconds_for
from benchmarks.gallery.people import link_frontals
from sidelong_gallery.database import FILE_NAME
from sidelong_gallery.store import Store

_PEOPLE, _PHOTOS = 40, 3
_FLAWS = {
    "damage": "SELECT 1 FROM pragma_integrity_check WHERE integrity_check != 'ok'",
    "dangling rows": "SELECT 1 FROM pragma_foreign_key_check",
    "mixed recognisers": "SELECT 1 WHERE (SELECT count(DISTINCT recogniser) FROM templates) > 1",
    "orphaned vectors": "SELECT slot FROM vectors WHERE content != zeroblob(length(content))"
    " EXCEPT SELECT vectors FROM templates EXCEPT SELECT vectors FROM reembedded",
    "wiped vectors": "SELECT vectors FROM templates"
    " EXCEPT SELECT slot FROM vectors WHERE content != zeroblob(length(content))",
}


def kills(cfp: Path, count: int = 100) -> None:
    """Each is sent SIGKILL shortly after its first write. One that finishes first is run again."""
    chance, flaws, done = random.Random(0), Counter[str](), Counter[str]()  # noqa: S311 - For delays.
    with tempfile.TemporaryDirectory() as scratch:
        people = link_frontals(cfp, Path(scratch, "people"), _PEOPLE, _PHOTOS)
        whole, gallery = Path(scratch, "whole"), Path(scratch, "gallery")
        seconds_for(*SIDELONG, "enroll", people, "--gallery", whole)
        wanted = _templates(whole)
        # Each command, what is done to a whole gallery before it, and how long it goes on writing.
        plans = [
            (["enroll", str(people)], None, 0.8),
            (["remove", next(iter(wanted))], "SELECT 1", 0.004),
            (["reembed"], "UPDATE templates SET recogniser = 'another'", 0.5),
        ]
        for command, preparation, seconds in islice(cycle(plans), count):
            while True:
                _reset(gallery, whole, preparation)
                if _killed(
                    [*command, "--gallery", str(gallery)], gallery, chance.uniform(0, seconds)
                ):
                    break
            done[command[0]] += 1
            flaws += _flaws(gallery, wanted)
    print(f"killed {dict(done)}; flaws: {dict(flaws) or 'none'}")
    sys.exit(bool(flaws))


def _reset(gallery: Path, whole: Path, preparation: str | None) -> None:
    shutil.rmtree(gallery, ignore_errors=True)
    if preparation:
        shutil.copytree(whole, gallery)
        with closing(sqlite3.connect(gallery / FILE_NAME, isolation_level=None)) as sql:
            sql.execute(preparation)


def _killed(arguments: list[str], gallery: Path, delay_seconds: float) -> bool:
    log = gallery / f"{FILE_NAME}-wal"
    with subprocess.Popen(
        [*SIDELONG, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        while process.poll() is None and not _has_bytes(log):
            time.sleep(0.0002)
        time.sleep(delay_seconds)
        process.kill()
    return process.returncode < 0


def _has_bytes(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False


def _templates(gallery: Path) -> dict[str, int]:
    with closing(Store(gallery)) as store:
        return {p.name: len(store.templates_of(p.number)) for p, _ in store.people()}


def _flaws(gallery: Path, wanted: dict[str, int]) -> Counter[str]:
    found = Counter({"partial people": len(_templates(gallery).items() - wanted.items())})
    with closing(Store(gallery)) as store:
        found.update({flaw: len(store.database.rows(query)) for flaw, query in _FLAWS.items()})
    return found
