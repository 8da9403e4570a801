"""Runs a pipeline in the foreground: signals, progress bars and a summary."""

import signal
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import structlog

from sidelong_daemon.annotation import annotator
from sidelong_daemon.cli.output import complain, counted, progress_bars, tell
from sidelong_daemon.delivery.sinks import RecentEvents, Sink
from sidelong_daemon.engine import Engine, is_live
from sidelong_daemon.pipeline import Pipeline
from sidelong_daemon.service.supervisor import Supervisor
from sidelong_daemon.settings import Settings
from sidelong_daemon.video.decoding import Frame
from sidelong_daemon.video.source import Source
from sidelong_daemon.watch import Watch


def watch_sources(
    engine: Engine,
    sources: list[Source],
    durations: list[float | None],
    sink: Sink,
    annotate: Path | None,
    reread: Callable[[], Settings] | None = None,
) -> int:
    """Run the pipeline until it ends or is signalled, and sum up. Returns how many files failed."""
    stop = threading.Event()
    with ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        observers = [stack.enter_context(annotator(annotate))] if annotate else []
        recent = RecentEvents(sink)
        pipeline = stack.enter_context(engine.pipeline(sources, recent, every_frame=bool(annotate)))
        tend = None
        if is_live(sources):
            supervisor = Supervisor(engine, pipeline, sink, reread)
            if engine.settings.console.enabled and engine.store.database.folder:
                from sidelong_daemon.console.server import serving

                observers.append(stack.enter_context(serving(engine, supervisor.health, recent)))
            tend = stack.enter_context(supervisor.running())

        progress = stack.enter_context(progress_bars())
        bars = {
            watch: progress.add_task("Watching", total=duration)
            for watch, duration in zip(pipeline.watches.values(), durations, strict=True)
            if duration
        }

        def observe(frame: Frame, watch: Watch) -> None:
            if watch in bars:
                progress.update(bars[watch], completed=frame.media_seconds)
            for observer in observers:
                observer(frame, watch)

        started = time.perf_counter()
        pipeline.run(stop, observe, tend)
        seconds = time.perf_counter() - started
    structlog.get_logger().debug("timing", seconds=seconds, stages=dict(pipeline.stopwatch.seconds))
    for failure in pipeline.failures:
        complain(failure)
    if not pipeline.failures or len(sources) > 1:
        tell(f"{_summary(pipeline)}; {seconds:.2f} s on {engine.models.device}")
    return len(pipeline.failures)


def _summary(pipeline: Pipeline) -> str:
    watches = pipeline.watches.values()
    counts = sum((watch.announcer.counts for watch in watches), Counter[str]())
    flaws = sum((watch.flaws for watch in watches), Counter[str]())
    with_views = sum(watch.decider.namings_with_views for watch in watches)
    dropped = sum(feed.tally.dropped for feed in pipeline.watches)
    parts = [
        f"{pipeline.enrolled:,} enrolled; {counted(counts['left'], 'track')}",
        f"{counts['identified']} identified ({with_views} with synthetic views)",
        f"{counts['retracted']} retracted" if counts["retracted"] else "",
        f"{counted(sum(watch.frames for watch in watches), 'frame')} analysed",
        f"{dropped:,} dropped" if dropped else "",
        counted(sum(watch.looks for watch in watches), "look"),
        *(f"{counted(count, 'sighting')} {flaw}" for flaw, count in flaws.most_common()),
    ]
    return ", ".join(filter(None, parts))
