"""Times each command, and the library's calls, as the gallery grows."""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.command import SIDELONG, seconds_for
from benchmarks.gallery.people import link_frontals, pad
from benchmarks.speed.scenery import compose
from rig.redis_servers import RedisServer
from sidelong_daemon.cli.output import say_table
from sidelong_daemon.configuration import load_settings
from sidelong_daemon.engine import open_engine
from sidelong_faces.photos import read_photo

_REAL_PEOPLE = 10


def commands(cfp: Path, sizes: Annotated[list[int], typer.Argument()]) -> None:
    """Whole seconds from start to exit, warm. `run` gets a clip of one frame."""
    frontal, profile = (cfp / f"Data/Images/500/{kind}/01.jpg" for kind in ("frontal", "profile"))
    with tempfile.TemporaryDirectory() as scratch, RedisServer(Path(scratch)) as redis:
        folder = Path(scratch)
        gallery, clip = folder / "gallery", compose(folder / "one.mp4", [frontal], 720, 0.04)
        seconds_for(
            *SIDELONG,
            "enroll",
            link_frontals(cfp, folder / "people", _REAL_PEOPLE, photos=1),
            "--gallery",
            gallery,
        )
        lines = [
            "--help",
            f"events --no-follow --redis {redis.url}",
            "people",
            "people --search 1234",
            f"enroll {frontal} --name New",
            "people show New",
            "people rename New Old",
            f"identify {profile}",
            f"verify {frontal} {profile}",
            f"run {clip}",
            "doctor",
            f"backup {folder / 'backup'}",
            "remove Old",
        ]
        columns = []
        for size in sizes:
            pad(gallery, size, _REAL_PEOPLE)
            times = [
                f"{seconds_for(*SIDELONG, '--gallery', gallery, *line.split()):.2f} s"
                for line in lines
            ]
            calls = _library_calls(gallery, profile)
            columns.append([*times, *(f"{1000 * seconds:.1f} ms" for seconds in calls.values())])
    titles = [" ".join(word for word in line.split() if "/" not in word) for line in lines]
    say_table(["", *(f"{size:,}" for size in sizes)], zip([*titles, *calls], *columns, strict=True))


def _library_calls(gallery: Path, path: Path) -> dict[str, float]:
    with open_engine(load_settings(None, {"gallery": gallery})) as engine:
        analyser, matcher, photo = engine.models.analyser, engine.matcher(), read_photo(path)
        face = analyser.sightings(photo)[0].face
        [look] = analyser.looks([face])
        calls: dict[str, Callable[[], object]] = {
            "read_photo": lambda: read_photo(path),
            "Analyser.sightings": lambda: analyser.sightings(photo),
            "Analyser.looks": lambda: analyser.looks([face]),
            "Matcher.match": lambda: matcher.match(look),
            "Matcher.refresh": matcher.refresh,
        }
        return {
            name: min(timeit.repeat(call, number=10, repeat=3)) / 10 for name, call in calls.items()
        }
