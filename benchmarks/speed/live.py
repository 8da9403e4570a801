"""How many live cameras each contender holds, with events under a second old."""

import json
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.service.load import load
from benchmarks.speed.contenders import begin, ready_plain_loop
from rig.cameras import Camera, RtspServer
from rig.process import wait_until
from sidelong_daemon.addresses import with_encoded_credentials


def live(
    folder: Path,
    counts: Annotated[list[int], typer.Argument()],
    seconds: float = 40,
    factor: int = 3,
) -> None:
    """Play a passage clip to each number of plain loops, then `factor` times that to Sidelong."""
    for count in counts:
        _plain_load(folder, count, seconds)
        load(folder, [factor * count], seconds)


def _plain_load(folder: Path, count: int, seconds: float) -> None:
    with ExitStack() as stack:
        server = stack.enter_context(
            RtspServer(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        )
        outputs = [stack.enter_context(tempfile.TemporaryFile("w+")) for _ in range(count)]
        loops = [ready_plain_loop(folder / "people", output) for output in outputs]
        cameras = [
            stack.enter_context(Camera(server, f"camera{number}", folder / "clip.mp4", held=True))
            for number in range(count)
        ]
        wait_until(lambda: server.log.count("is publishing") >= count)
        for loop, camera in zip(loops, cameras, strict=True):
            stack.callback(loop.kill)
            begin(loop, with_encoded_credentials(camera.url))
        wait_until(lambda: server.readers_so_far() >= count)
        for number, camera in enumerate(cameras):
            camera.release(2 * number / count)
        time.sleep(seconds + 4)
        ages = []
        for output, camera in zip(outputs, cameras, strict=True):
            output.seek(0)
            ages += [
                e["published_at"] - camera.started_at - e["media_seconds"]
                for e in map(json.loads, output)
            ]
    print(
        f"{count} plain loops: {len(ages)} events, {np.less(ages, 1).mean():.1%} under 1 s, "
        f"median {np.median(ages):.2f} s; {len(ages) / count:.1f} names a camera",
        flush=True,
    )
