"""What every command that changes the gallery does afterwards."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from sidelong_daemon.cli.output import tell
from sidelong_daemon.erasure import erase_copies
from sidelong_faces.errors import SidelongError
from sidelong_gallery.store import Store

if TYPE_CHECKING:
    from sidelong_daemon.settings import Settings


@contextmanager
def changing(settings: Settings, *, share: bool = True) -> Iterator[Store]:
    """The store. Afterwards, other boxes are told, and an erasure is carried to every copy."""
    with closing(Store(settings.gallery)) as store:
        erasures = store.revision().erasures
        yield store
        if share and settings.redis.gallery_key_file:
            try:
                exchange(settings)
            except SidelongError as error:
                tell(
                    "warning: other boxes follow once a daemon or `sidelong sync` reaches "
                    f"Redis: {error}"
                )
        if store.revision().erasures != erasures:
            erase_copies(store, settings.gallery)


def exchange(settings: Settings) -> None:
    """Send and receive all that has changed."""
    from sidelong_daemon.sharing import Sharing, lazy_adapter

    with (
        closing(Store(settings.gallery, actor="another box")) as store,
        Sharing(settings).replicator(store, lazy_adapter(settings, store)) as replicator,
    ):
        while replicator.step():
            pass
