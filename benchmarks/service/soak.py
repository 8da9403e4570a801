"""Memory, threads and descriptors over many reconnections."""

import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.service.site import running_site
from sidelong_faces.arrays import Floats, floats

_CAMERAS = 2
_WARM_UP_SHARE = 1 / 6
_MEASURES = ("Resident memory (MB)", "Threads", "Descriptors")


def soak(folder: Path, plot: Path, minutes: float = 30, reconnections: int = 1000) -> None:
    """Cameras that play a passage clip take turns to hang up."""
    rows: list[list[float]] = []
    with running_site([folder / "people"], [folder / "clip.mp4"] * _CAMERAS) as site:
        started, cameras, made = time.monotonic(), list(site.cameras.values()), 0.0
        process = Path("/proc", str(site.daemon.child.pid))
        while made < reconnections or time.monotonic() - started < 60 * minutes:
            cameras[len(rows) % _CAMERAS].hang_up()
            time.sleep(60 * minutes / reconnections)
            made = site.daemon.metric("sidelong_events_total", type="camera_up") - _CAMERAS
            megabytes = site.daemon.metric("process_resident_memory_bytes") / 2**20
            counts = (len(list((process / kind).iterdir())) for kind in ("task", "fd"))
            rows.append([(time.monotonic() - started) / 60, megabytes, *counts])
        tracks = site.daemon.metric("sidelong_events_total", type="left")
    samples = floats(rows)
    print(f"{samples[-1, 0]:.1f} minutes, {made:.0f} reconnections, {tracks:.0f} tracks")
    warm, window = round(_WARM_UP_SHARE * len(samples)), len(samples) // 20
    first, last = (
        np.median(part[:, 1:], axis=0)
        for part in (samples[warm : warm + window], samples[-window:])
    )
    for measure, before, after in zip(_MEASURES, first, last, strict=True):
        print(f"{measure}: {before:.0f} once warm, then {after:.0f} ({after / before - 1:+.1%})")
    _draw(samples, plot)


def _draw(samples: Floats, path: Path) -> None:
    figure = Figure((8, 5), layout="constrained")
    for column, (axes, measure) in enumerate(
        zip(figure.subplots(3, sharex=True), _MEASURES, strict=True), 1
    ):
        axes.plot(samples[:, 0], samples[:, column], linewidth=1)
        axes.set_title(measure, loc="left", fontsize=10)
        axes.set_ylim(0, 1.3 * samples[:, column].max())
    axes.set_xlabel("Minutes")
    figure.savefig(path, dpi=90)
