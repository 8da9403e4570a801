"""Runs the contenders on files, in turns, since a shared machine's speed drifts."""

import shlex
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.command import SIDELONG, seconds_for
from benchmarks.speed import contenders
from benchmarks.speed.contenders import Lap
from benchmarks.speed.scenery import SCENES, compose

# Heights and numbers of cameras.
_LAYOUTS = ((720, 1), (1080, 1), (2160, 1), (720, 4), (720, 16))


def clips(people: Path, paths: list[Path], rounds: int = 3, reference: str | None = None) -> None:
    """Your own clips. PEOPLE and each clip are appended to the `reference` command."""
    with _enrolled(people) as gallery:
        for clip in paths:
            runners = _runners(people, gallery, [clip])
            if reference:
                runners["reference"] = partial(
                    contenders.other_loop, [*shlex.split(reference), str(people), str(clip)]
                )
            _race(str(clip), runners, rounds)


def scenes(people: Path, seconds: float = 10, rounds: int = 1) -> None:
    """An empty room, one person and a crowd; at 720p, 1080p and 4K; on 1, 4 and 16 cameras."""
    photos = sorted(people.glob("*/*"))
    with _enrolled(people) as gallery:
        for scene, count in SCENES.items():
            for height, cameras in _LAYOUTS:
                clip = gallery.with_name(f"{count}-{height}.mp4")
                if not clip.exists():
                    _apart(compose, clip, photos[:count], height, seconds)
                _race(
                    f"{scene}, {height}p, {cameras} cameras",
                    _runners(people, gallery, [clip] * cameras),
                    rounds,
                )


@contextmanager
def _enrolled(people: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        seconds_for(*SIDELONG, "enroll", people, "--gallery", gallery := Path(scratch, "gallery"))
        yield gallery


def _runners(people: Path, gallery: Path, paths: list[Path]) -> dict[str, Callable[[], Lap]]:
    return {
        "Sidelong": partial(contenders.sidelong, gallery, paths),
        "plain loop": partial(contenders.plain_loop, people, paths),
        "decoding": partial(_apart, contenders.decoding, paths),
    }


def _apart[*Arguments, Result](work: Callable[[*Arguments], Result], *given: *Arguments) -> Result:
    """In another process, since a contender's peak memory starts from that of this one."""
    with ProcessPoolExecutor(1) as process:
        return process.submit(work, *given).result()


def _race(title: str, runners: dict[str, Callable[[], Lap]], rounds: int) -> None:
    """Times and ratios are medians over the rounds."""
    laps = [{name: run() for name, run in runners.items()} for _ in range(rounds)]
    print(title)
    for name, last in laps[-1].items():
        seconds = statistics.median(each[name].seconds for each in laps)
        ratio = statistics.median(each[name].seconds / each["Sidelong"].seconds for each in laps)
        more = f", {last.megabytes:.0f} MB, {last.names} names" if last.megabytes else ""
        stages = "".join(f"; {stage} {took:.2f}" for stage, took in last.stage_seconds.items())
        print(f"  {name}: {seconds:.2f} s, {ratio:.2f} times Sidelong's{more}{stages}", flush=True)
