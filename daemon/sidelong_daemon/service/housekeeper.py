"""The gallery's slow chores, on a thread of their own: following other boxes, and scrubbing."""

import threading
from contextlib import closing
from functools import partial

import structlog

from sidelong_daemon.clock import uptime
from sidelong_daemon.engine import Engine
from sidelong_daemon.erasure import erase_copies, scrub_files
from sidelong_daemon.errors import DeliveryError
from sidelong_daemon.sharing import Sharing
from sidelong_faces.errors import SidelongError
from sidelong_gallery.store import Store
from sidelong_gallery.templates import reembedded

_POLL_SECONDS, _RETRY_SECONDS = 0.2, 1.0
# By then the pipeline has seen the erasure, and will name the person in no further event.
_SETTLING_SECONDS = 1.0

_log = structlog.get_logger()


class Housekeeper:
    """Keeps trying, whatever fails, and says what that is in `problem`."""

    def __init__(self, engine: Engine) -> None:
        self._folder = engine.settings.gallery
        self._sharing = Sharing(engine.settings) if engine.settings.redis.gallery_key_file else None
        self._adapt = partial(reembedded, recogniser=engine.models.analyser.recogniser)
        self._erasures = engine.store.revision().erasures
        self._erasing_due: float | None = None
        self._scrubbed = False
        self.problem: str | None = None
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._work, name="housekeeper", daemon=True)
        self._thread.start()

    def check(self) -> None:
        """Raise if it has died of something unforeseen."""
        if not self._thread.is_alive():
            raise DeliveryError("the thread that keeps the gallery has failed")

    def close(self) -> None:
        """Waits only a moment, since it may hang on Redis and all its writes are transactions."""
        self._closed.set()
        self._thread.join(_POLL_SECONDS)

    def _work(self) -> None:
        with closing(Store(self._folder, actor="another box")) as store:
            while not self._closed.is_set():
                try:
                    self._tidy(store)
                    if self._sharing:
                        self._follow(self._sharing, store)
                    self.problem = None
                except SidelongError as error:
                    if self.problem != str(error):
                        _log.warning("the gallery may be out of date", cause=str(error))
                    self.problem = str(error)
                self._closed.wait(_RETRY_SECONDS)

    def _follow(self, sharing: Sharing, store: Store) -> None:
        """Returns when the stream has moved to another server."""
        with sharing.replicator(store, self._adapt) as replicator:
            server, check_due = sharing.address.locate(), uptime() + _RETRY_SECONDS
            while not self._closed.wait(0 if replicator.step() else _POLL_SECONDS):
                self.problem = None
                self._tidy(store)
                if uptime() >= check_due:
                    check_due = uptime() + _RETRY_SECONDS
                    if sharing.address.locate() != server:
                        return

    def _tidy(self, store: Store) -> None:
        if not self._scrubbed:
            scrub_files(store, self._folder)
            self._scrubbed = True
        if self._erasing_due is None and store.revision().erasures != self._erasures:
            self._erasures, self._erasing_due = (
                store.revision().erasures,
                uptime() + _SETTLING_SECONDS,
            )
        if self._erasing_due is not None and uptime() >= self._erasing_due:
            erase_copies(store, self._folder)
            self._erasing_due = None
