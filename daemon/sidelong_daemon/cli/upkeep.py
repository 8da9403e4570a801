"""The commands that work on the gallery as a whole."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from sidelong_daemon.cli.changes import changing, exchange
from sidelong_daemon.cli.options import RedisUrl, settings_for
from sidelong_daemon.cli.output import counted, say, tracked
from sidelong_gallery.database import Database
from sidelong_gallery.store import Store

File = Annotated[Path, typer.Argument(metavar="FILE")]


def backup(context: typer.Context, file: File) -> None:
    """Copy the gallery to one file, even while it is in use."""
    from sidelong_gallery.backup import back_up

    with closing(Store(settings_for(context).gallery)) as store:
        back_up(store, file)
        say(f"Backed up {_people(store)} to {file}")


def restore(context: typer.Context, file: File) -> None:
    """Bring back from a backup whoever is missing, except those who were erased."""
    from sidelong_daemon.sharing import lazy_adapter
    from sidelong_gallery import backup as backups

    settings = settings_for(context)
    with closing(Store(Database.of_backup(file))) as source, changing(settings) as store:
        backups.restore(store, source, lazy_adapter(settings, store), tracked)
        say(f"Restored from {file}; the gallery has {_people(store)}")


def sync(context: typer.Context, *, redis_url: RedisUrl = None) -> None:
    """Exchange gallery changes with the other boxes, as a running daemon does by itself."""
    settings = settings_for(context, redis_url)
    with changing(settings, share=False) as store:
        exchange(settings)
        say(f"Up to date, with {_people(store)}")


def reembed(context: typer.Context) -> None:
    """Move the gallery to the recogniser in the settings, from its stored crops."""
    settings = settings_for(context)

    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.reembedding import reembed_all

    with open_engine(settings) as engine:
        recogniser = engine.models.analyser.recogniser
        count = reembed_all(engine.store, recogniser, tracked)
    say(f"Embedded {counted(count, 'template')} with {recogniser.name}")


def _people(store: Store) -> str:
    return counted(store.count_people(), "person", "people")
