"""Search, start-up and live changes, as the gallery grows."""

import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path
from typing import Annotated

import faiss
import numpy as np
import typer

from benchmarks.command import SIDELONG, seconds_for
from benchmarks.gallery.people import link_frontals, pad
from rig.cameras import Camera, RtspServer
from rig.daemon import Daemon
from rig.process import wait_until
from sidelong_daemon.clock import uptime
from sidelong_daemon.configuration import load_settings
from sidelong_daemon.delivery.sinks import ListSink
from sidelong_daemon.engine import Engine, open_engine
from sidelong_daemon.video.source import Source
from sidelong_faces.arrays import Floats
from sidelong_faces.photos import read_photo
from sidelong_gallery.following import Follower
from sidelong_gallery.store import Store

_CHANGES = 10


def scale(
    cfp: Path, clip: Path, sizes: Annotated[list[int], typer.Argument()], keep: Path | None = None
) -> None:
    """One frontal photo of each of CFP's people is enrolled, and its profiles are the probes."""
    with tempfile.TemporaryDirectory() as scratch, RtspServer(Path(scratch)) as server:
        gallery = keep or Path(scratch, "gallery")
        seconds_for(
            *SIDELONG,
            "enroll",
            link_frontals(cfp, Path(scratch, "people"), photos=1),
            "--gallery",
            gallery,
        )
        with open_engine(load_settings(None, {"gallery": gallery})) as engine:
            real, probes = engine.store.count_people(), _probes(engine, cfp)
            for size in sizes:
                pad(gallery, size, real)
                print(f"{size:,} templates")
                _start_up(gallery, Path(scratch))
                _search(engine, probes)
                with Camera(server, "door", clip) as camera:
                    _live_changes(engine, camera)


def _probes(engine: Engine, cfp: Path) -> Floats:
    analyser = engine.models.analyser
    found = (
        analyser.sightings(read_photo(path)) for path in sorted(cfp.glob("Data/Images/*/profile/*"))
    )
    return engine.matcher().tuning.vectors(
        [analyser.looks([each[0].face])[0] for each in found if each]
    )


def _start_up(gallery: Path, scratch: Path) -> None:
    started = time.perf_counter()
    with Daemon(scratch, gallery=str(gallery)) as daemon:
        seconds = time.perf_counter() - started
        peak = Path(f"/proc/{daemon.child.pid}/status").read_text().split("VmHWM:")[1].split()[0]
    print(f"  a daemon is ready in {seconds:.1f} s, with at most {int(peak) / 1024:.0f} MB")


def _search(engine: Engine, probes: Floats) -> None:
    """A probe would be named if exact search gives it a score that reaches the threshold."""
    follower = Follower(engine.store, engine.models)
    index, threshold = follower.index, engine.matcher().on(follower).threshold()
    exact = faiss.IndexFlatIP(probes.shape[1])
    exact.add(index.at(list(range(len(index.owners))))[0])
    _, truths = exact.search(probes, 1)
    calibration, profile = index.tuning.calibration, np.array([3])
    scores = np.array(
        [
            index.tuning.scores(
                calibration.points(probe[None], profile),
                calibration.points(*index.at(rows.tolist())),
            ).item()
            for probe, rows in zip(probes, truths, strict=True)
        ]
    )
    times, found = [], []
    for probe in probes:
        started = time.perf_counter()
        found.append(index.nearest(probe, 24)[0])
        times.append(time.perf_counter() - started)
    started = time.perf_counter()
    for probe in probes[:50]:
        exact.search(probe[None], 24)
    slow, agrees = (time.perf_counter() - started) / 50, np.equal(found, truths[:, 0])
    print(
        f"  search {1000 * np.mean(times):.2f} ms, {slow / np.mean(times):.0f} times faster than "
        f"exact; agrees on {agrees[scores >= threshold].sum()} of the "
        f"{(scores >= threshold).sum()} that would be named, "
        f"and on {agrees.mean():.1%} of all {len(agrees)}"
    )


def _live_changes(engine: Engine, camera: Camera) -> None:
    """A frame's wait runs from its arrival until its faces have been decided on."""
    stop, delays = threading.Event(), []
    waits: list[tuple[float, float]] = []
    with (
        engine.pipeline([Source(camera.url, "door")], ListSink()) as pipeline,
        closing(Store(engine.settings.gallery)) as store,
    ):
        worker = threading.Thread(
            target=pipeline.run,
            args=(
                stop,
                lambda frame, _: waits.append((uptime(), uptime() - frame.captured_uptime)),
            ),
        )
        worker.start()
        wait_until(lambda: len(waits) > 30)
        record, residents, started = store.templates_of(1)[0], pipeline.enrolled, uptime()
        for turn in range(_CHANGES):
            began = uptime()
            if turn % 2:
                store.remove("Visitor")
            else:
                store.add("Visitor", record._replace(id=f"visit {turn}"))
            while pipeline.enrolled != residents + 1 - turn % 2:
                time.sleep(0.005)
            delays.append(uptime() - began)
            time.sleep(0.73)
        stop.set()
        worker.join()
    during = [wait for at, wait in waits if at >= started]
    print(
        f"  a change is live within {max(delays):.2f} s; meanwhile frames took "
        f"{1000 * np.median(during):.0f} ms, and at most {1000 * max(during):.0f} ms"
    )
