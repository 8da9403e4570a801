"""How many cameras a box can analyse, and how old events get when it is given more."""

import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.service.site import running_site
from sidelong_daemon.video.feeds import ANALYSED_PER_SECOND

_WARM_UP_SECONDS = 4


def load(folder: Path, counts: Annotated[list[int], typer.Argument()], seconds: float = 40) -> None:
    """Play a passage clip on each number of cameras. The senders share the box."""
    for count in counts:
        with running_site([folder / "people"], [folder / "clip.mp4"] * count) as site:
            time.sleep(_WARM_UP_SECONDS)
            before = [
                site.daemon.metric("sidelong_frames_analysed_total", camera=name)
                for name in site.cameras
            ]
            time.sleep(seconds)
            after = [
                site.daemon.metric("sidelong_frames_analysed_total", camera=name)
                for name in site.cameras
            ]
            megabytes = site.daemon.metric("process_resident_memory_bytes") / 2**20
            events, ages = zip(*site.ages_seconds(), strict=True)
        shares = np.subtract(after, before) / (ANALYSED_PER_SECOND * seconds)
        names = sum(event.type == "identified" for event in events)
        print(
            f"{count} cameras: {shares.mean():.0%} of frames analysed "
            f"({shares.min():.0%} to {shares.max():.0%}); {len(ages)} events, "
            f"{np.less(ages, 1).mean():.1%} under 1 s, median {np.median(ages):.2f} s, "
            f"99% within {np.quantile(ages, 0.99):.2f} s; "
            f"{names / count:.1f} names a camera; {megabytes:.0f} MB",
            flush=True,
        )
