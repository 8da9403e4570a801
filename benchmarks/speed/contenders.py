"""Three ways to get through the same video. Start-up and enrolment are never timed."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import av

from benchmarks.command import SIDELONG
from tools.models_for_tests import models_folder


@dataclass(frozen=True)
class Lap:
    """One contender's run."""

    seconds: float
    megabytes: float = 0
    names: int = 0
    stage_seconds: dict[str, float] = field(default_factory=dict)


def decoding(clips: Sequence[Path]) -> Lap:
    """With all cores, and no conversion of the frames."""

    def decode(clip: Path) -> None:
        with av.open(clip) as container:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            for _ in container.decode(video=0):
                pass

    started = time.perf_counter()
    with ThreadPoolExecutor(len(clips)) as pool:
        list(pool.map(decode, clips))
    return Lap(time.perf_counter() - started)


def sidelong(gallery: Path, clips: Sequence[Path]) -> Lap:
    """One process for all the clips."""
    environment = os.environ | {"SIDELONG_LOG_LEVEL": "debug", "SIDELONG_LOG_FORMAT": "json"}
    command = [*SIDELONG, "run", "--gallery", str(gallery), *map(str, clips)]
    with tempfile.TemporaryFile("w+") as events:
        process = subprocess.Popen(
            command, stdout=events, stderr=subprocess.PIPE, text=True, env=environment
        )
        log, megabytes = _finished(process)
        timing = next(json.loads(line) for line in log.splitlines() if '"stages"' in line)
        return Lap(timing["seconds"], megabytes, _names(events), timing["stages"])


def plain_loop(people: Path, clips: Sequence[Path]) -> Lap:
    """One process for each clip. All are ready before any begins."""
    with ExitStack() as stack:
        outputs = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in clips]
        processes = [ready_plain_loop(people, output) for output in outputs]
        for process, clip in zip(processes, clips, strict=True):
            begin(process, str(clip))
        logs, megabytes = zip(*map(_finished, processes), strict=True)
        return Lap(
            max(float(log.split()[-2]) for log in logs), sum(megabytes), sum(map(_names, outputs))
        )


def other_loop(command: Sequence[str]) -> Lap:
    """A command that prints events, and ends its standard error with its time."""
    with tempfile.TemporaryFile("w+") as events:
        log, megabytes = _finished(
            subprocess.Popen(command, stdout=events, stderr=subprocess.PIPE, text=True)
        )
        return Lap(float(log.split()[-2]), megabytes, _names(events))


def ready_plain_loop(people: Path, output: IO[str]) -> subprocess.Popen[str]:
    """One that has enrolled the people, and waits for its source."""
    command = [sys.executable, "-m", "benchmarks.plain_loop", str(models_folder()), str(people)]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.PIPE, text=True
    )
    for line in process.stderr or ():
        if line == "ready\n":
            break
    return process


def begin(process: subprocess.Popen[str], source: str) -> None:
    """Give a plain loop its source."""
    print(source, file=process.stdin, flush=True)


def _finished(process: subprocess.Popen[str]) -> tuple[str, float]:
    """Its log, and its peak megabytes."""
    log = process.stderr.read() if process.stderr else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(log)
    return log, usage.ru_maxrss / 1024


def _names(events: IO[str]) -> int:
    events.seek(0)
    return sum(json.loads(line)["type"] == "identified" for line in events)
