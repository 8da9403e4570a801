"""The commands that publish and follow events."""

import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidelong_daemon.cli.enrolling import enrolled, entries_in
from sidelong_daemon.cli.options import Json, RedisUrl, read_settings, settings_for
from sidelong_daemon.cli.output import tell
from sidelong_daemon.errors import SettingsError
from sidelong_daemon.service.systemd import under_systemd
from sidelong_gallery.errors import DataError

if TYPE_CHECKING:
    from sidelong_daemon.delivery.sinks import Sink
    from sidelong_daemon.settings import Settings
    from sidelong_daemon.video.source import Source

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

    from sidelong_daemon.cameras import configured_sources, sources_at
    from sidelong_daemon.cli.watching import watch_sources
    from sidelong_daemon.engine import open_engine
    from sidelong_daemon.video.decoding import duration_seconds

    sources = sources_at(addresses, settings) if addresses else configured_sources(settings)
    if not sources and not under_systemd():
        raise SettingsError("nothing to watch; give a SOURCE, or list [[cameras]] in the settings")
    durations = [None if source.live else duration_seconds(source) for source in sources]
    if annotate:
        _check_annotation(annotate, sources)
    entries = entries_in([people])[0] if people else []
    reread = None if addresses or annotate else partial(read_settings, context, redis_url)
    with (
        closing(_sink(settings, sources)) as sink,
        open_engine(settings, throwaway_gallery=bool(people)) as engine,
    ):
        if people and not sum(
            len(outcome.added) for outcome in enrolled(engine.enroller(), entries)
        ):
            raise DataError(f"{people}: nobody could be enrolled")
        failures = watch_sources(engine, sources, durations, sink, annotate, reread)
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
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Leave out names that are too old to act on.")
    ] = False,
    follow: Annotated[bool, typer.Option(help="Wait for new events.")] = True,
    as_json: Json = False,  # noqa: ARG001 - Events are JSON either way.
) -> None:
    """Print the events in Redis as JSON lines."""
    if fresh and (history or not follow):
        raise SettingsError("--fresh follows new events; leave out --history and --no-follow")
    address = settings_for(context, redis_url).redis.address() or _LOCAL_REDIS

    from sidelong_daemon.delivery.sinks import LineSink
    from sidelong_daemon.events import Gap, Subscriber

    lines, subscriber = LineSink(sys.stdout), Subscriber(address, group)
    for item in (
        subscriber.live()
        if fresh
        else subscriber.history(from_start=history or not follow, follow=follow)
    ):
        if isinstance(item, Gap):
            tell(f"gap: {item.cause}")
        else:
            lines.publish(item)


def _check_annotation(path: Path, sources: list[Source]) -> None:
    if len(sources) != 1:
        raise SettingsError("--annotate takes one source at a time")
    if not sources[0].live and path.exists() and path.samefile(sources[0].address):
        raise SettingsError(f"{path}: --annotate would overwrite the source; name another file")


def _sink(settings: Settings, sources: list[Source]) -> Sink:
    from sidelong_daemon.delivery.redis_sink import RedisSink
    from sidelong_daemon.delivery.sinks import LineSink
    from sidelong_daemon.engine import is_live

    address = settings.redis.address()
    if address is None:
        return LineSink(sys.stdout)
    if not is_live(sources):  # Cameras cannot wait for Redis, but files can.
        address.check()
    return RedisSink(address, settings, durable=is_live(sources))
