"""The commands that publish and follow events."""

import signal
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidelong_daemon.cli.gallery import enrolled, roll_of
from sidelong_daemon.cli.options import Json, RedisUrl, settings_for
from sidelong_daemon.cli.output import complain, counted, progress_bars, tell
from sidelong_daemon.errors import SettingsError
from sidelong_gallery.errors import DataError

if TYPE_CHECKING:
    from sidelong_daemon.engine import Engine
    from sidelong_daemon.pipeline import Pipeline
    from sidelong_daemon.publishing import Sink
    from sidelong_daemon.settings import Settings
    from sidelong_daemon.video.decoding import Frame
    from sidelong_daemon.video.source import Source
    from sidelong_daemon.watch import Watch

_LOCAL_REDIS = "redis://localhost:6379"


def run(
    context: typer.Context,
    addresses: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SOURCE]...",
            help="Files, rtsp:// URLs or /dev/videoN. Default: the settings' cameras.",
        ),
    ] = None,
    *,
    people: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Enrol this folder of folders, for this run only."),
    ] = None,
    redis_url: RedisUrl = None,
    annotate: Annotated[
        Path | None,
        typer.Option(metavar="OUT.mp4", help="Save the video with boxes, names, yaw and roles."),
    ] = None,
    as_json: Json = False,  # noqa: ARG001 - Events are JSON either way.
) -> None:
    """Watch video and publish events, until every source has ended."""
    settings = settings_for(context, redis_url)

    from sidelong_daemon.engine import open_engine
    from sidelong_daemon.video.decoding import duration_seconds

    sources = _sources(addresses or [], settings)
    durations = [None if source.live else duration_seconds(source) for source in sources]
    if annotate:
        _check_annotation(annotate, sources)
    roll = roll_of([people])[0] if people else []
    with (
        closing(_sink(settings, sources)) as sink,
        open_engine(settings, throwaway_gallery=bool(people)) as engine,
    ):
        if people and not sum(len(outcome.added) for outcome in enrolled(engine.enroller(), roll)):
            raise DataError(f"{people}: nobody could be enrolled")
        failures = watch_sources(engine, sources, durations, sink, annotate)
    if failures:
        raise typer.Exit(1)


def events(
    context: typer.Context,
    *,
    redis_url: RedisUrl = None,
    group: Annotated[
        str | None, typer.Option(metavar="NAME", help="Keep a place in the stream under this name.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Start at the oldest event.")] = False,
    follow: Annotated[bool, typer.Option(help="Wait for new events.")] = True,
    as_json: Json = False,  # noqa: ARG001 - Events are JSON either way.
) -> None:
    """Print the events in Redis as JSON lines."""
    url = settings_for(context, redis_url).redis.url

    from sidelong_daemon.events import subscribe
    from sidelong_daemon.publishing import LineSink

    lines = LineSink(sys.stdout)
    address = url.get_secret_value() if url else _LOCAL_REDIS
    for event in subscribe(address, group=group, history=history or not follow, follow=follow):
        lines.publish(event)


def watch_sources(
    engine: "Engine",
    sources: list["Source"],
    durations: list[float | None],
    sink: "Sink",
    annotate: Path | None,
) -> int:
    """Run the pipeline until it ends or is signalled, and sum up. Returns how many files failed."""
    import structlog

    from sidelong_daemon.annotation import annotator

    stop = threading.Event()
    with ExitStack() as stack:
        draw = stack.enter_context(annotator(annotate)) if annotate else None
        pipeline = stack.enter_context(engine.pipeline(sources, sink, every_frame=bool(annotate)))
        for number in (signal.SIGINT, signal.SIGTERM):
            stack.callback(signal.signal, number, signal.signal(number, lambda *_: stop.set()))
        people = engine.store.count_people()
        if any(source.live for source in sources):
            log = structlog.get_logger()
            log.info("watching", sources=len(sources), enrolled=people, device=engine.models.device)
            if not people:
                log.warning("nobody is enrolled yet", gallery=str(engine.settings.gallery))

        progress = stack.enter_context(progress_bars())
        bars = {
            watch: progress.add_task("Watching", total=duration)
            for watch, duration in zip(pipeline.watches.values(), durations, strict=True)
            if duration
        }

        def observe(frame: "Frame", watch: "Watch") -> None:
            if watch in bars:
                progress.update(bars[watch], completed=frame.media_seconds)
            if draw:
                draw(frame, watch)

        started = time.perf_counter()
        pipeline.run(stop, observe)
        seconds = time.perf_counter() - started
    for failure in pipeline.failures:
        complain(failure)
    if not pipeline.failures or len(sources) > 1:
        tell(
            f"{people:,} enrolled; {_summary(pipeline)}; {seconds:.2f} s on {engine.models.device}"
        )
    return len(pipeline.failures)


def _sources(addresses: list[str], settings: "Settings") -> list["Source"]:
    from dataclasses import replace

    from sidelong_daemon.video.source import Source

    sources = [Source.at(address) for address in addresses] or [
        Source(camera.url.get_secret_value(), camera.name, camera.labels)
        for camera in settings.cameras
    ]
    if not sources:
        raise SettingsError("nothing to watch; give a SOURCE, or list [[cameras]] in the settings")
    uses: Counter[str] = Counter()
    for index, source in enumerate(sources):
        uses[source.name] += 1
        if uses[source.name] > 1:
            if not addresses:
                raise SettingsError(
                    f"two cameras are called {source.name!r}; give each its own name"
                )
            sources[index] = replace(source, name=f"{source.name} ({uses[source.name]})")
    return sources


def _check_annotation(path: Path, sources: list["Source"]) -> None:
    if len(sources) > 1:
        raise SettingsError("--annotate takes one source at a time")
    if not sources[0].live and path.exists() and path.samefile(sources[0].address):
        raise SettingsError(f"{path}: --annotate would overwrite the source; name another file")


def _sink(settings: "Settings", sources: list["Source"]) -> "Sink":
    from sidelong_daemon.publishing import LineSink, RedisSink

    if settings.redis.url is None:
        return LineSink(sys.stdout)
    sink = RedisSink(settings.redis.url.get_secret_value(), settings.redis.stream_length)
    if not any(source.live for source in sources):  # Cameras cannot wait for Redis, but files can.
        sink.check()
    return sink


def _summary(pipeline: "Pipeline") -> str:
    watches = pipeline.watches.values()
    counts = sum((watch.announcer.counts for watch in watches), Counter[str]())
    flaws = sum((watch.flaws for watch in watches), Counter[str]())
    with_views = sum(watch.decider.namings_with_views for watch in watches)
    dropped = sum(feed.dropped_frames for feed in pipeline.watches)
    parts = [
        f"{counted(counts['left'], 'track')}",
        f"{counts['identified']} identified ({with_views} with synthetic views)",
        f"{counts['retracted']} retracted" if counts["retracted"] else "",
        f"{counted(sum(watch.frames for watch in watches), 'frame')} analysed",
        f"{dropped:,} dropped" if dropped else "",
        counted(sum(watch.looks for watch in watches), "look"),
        *(f"{counted(count, 'sighting')} {flaw}" for flaw, count in flaws.most_common()),
    ]
    return ", ".join(filter(None, parts))
