"""Times `sidelong run` beside bare decoding and, if one is given, a reference command."""

import argparse
import os
import re
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import av


def timed(command: list[str]) -> tuple[float, float]:
    """The seconds on the last line of a command's standard error, and its peak megabytes."""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        log = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
    seconds = re.search(r"([\d.]+) s\b.*\Z", log.strip())
    if status or not seconds:
        sys.exit(log)
    return float(seconds[1]), usage.ru_maxrss / 1024


def decoding_seconds(clip: Path) -> float:
    """With all cores, and no conversion of the frames."""
    started = time.perf_counter()
    with av.open(clip) as container:
        container.streams.video[0].codec_context.thread_type = "AUTO"
        for _ in container.decode(video=0):
            pass
    return time.perf_counter() - started


def main() -> None:
    """The contenders take turns, since a shared machine's speed drifts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("people", type=Path, help="a folder of photos for each person")
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--reference", help="a command, to which PEOPLE and CLIP are appended")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    commands = {"sidelong": [sys.executable, "-m", "sidelong_daemon", "run", "--people"]}
    if arguments.reference:
        commands["reference"] = shlex.split(arguments.reference)

    for clip in arguments.clips:
        seconds, megabytes = defaultdict(list), {}
        for _ in range(arguments.rounds):
            seconds["decoding"].append(decoding_seconds(clip))
            for name, command in commands.items():
                took, megabytes[name] = timed([*command, str(arguments.people), str(clip)])
                seconds[name].append(took)
        print(clip)
        for name, times in seconds.items():
            ratio = statistics.median(
                a / b for a, b in zip(times, seconds["sidelong"], strict=True)
            )
            memory = f", {megabytes[name]:.0f} MB" if name in megabytes else ""
            print(
                f"  {name}: {statistics.median(times):.2f} s, {ratio:.2f} times Sidelong's{memory}"
            )


if __name__ == "__main__":
    main()
