"""Keeps an index in step with its store."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from functools import lru_cache

from sidelong_faces.models import Models
from sidelong_gallery.index import TemplateIndex
from sidelong_gallery.search import has_gpu_build
from sidelong_gallery.store import Store
from sidelong_gallery.templates import Template, load_template
from sidelong_gallery.tuning import load_tuning

_CACHED_TEMPLATES = 2048
_PEOPLE_AT_A_TIME = 1000


class Follower:
    """With `live`, no call takes long: changes come in batches, and rebuilding has a thread."""

    def __init__(self, store: Store, models: Models, *, live: bool = False) -> None:
        self.store = store
        self._models = models
        self._live = live and store.database.folder is not None
        self._next_index: Future[TemplateIndex] | None = None
        animator = models.studio.animator.name if models.studio else None
        self._template = lru_cache(_CACHED_TEMPLATES)(
            lambda number: load_template(store, number, animator)
        )
        self.index = self._built(store)

    def template_at(self, row: int) -> Template | None:
        """None if it has been erased since the last catch-up. It keeps its synthetic views."""
        return self._template(self.index.template_numbers[row])

    def catch_up(self) -> bool:
        """Returns whether anything has changed."""
        before = self.index, self.index.revision
        if self._next_index and self._next_index.done():
            self.index, self._next_index = self._next_index.result(), None
        with self.store.snapshot():
            now, index = self.store.revision(), self.index
            if now.rewrites != index.revision.rewrites or index.wants_rebuilding:
                self._rebuild()
            stale = self.index is not before[0]
            if now.people != self.index.revision.people:
                self.store.check_recogniser(self._models.analyser.recogniser.name)
                stale |= self.index.follow(self.store, _PEOPLE_AT_A_TIME if self._live else -1)
        if stale:
            self._template.cache_clear()
        return before != (self.index, self.index.revision)

    def _rebuild(self) -> None:
        if not self._live:
            self.index = self._built(self.store)
        elif self._next_index is None:
            self._next_index = _in_background(self._built_apart)

    def _built_apart(self) -> TemplateIndex:
        with closing(Store(self.store.database.folder)) as store:
            return self._built(store)

    def _built(self, store: Store) -> TemplateIndex:
        on_gpu = self._models.device.startswith("cuda") and has_gpu_build()
        with store.snapshot():
            store.check_recogniser(self._models.analyser.recogniser.name)
            return TemplateIndex(store, load_tuning(store, self._models), on_gpu=on_gpu)


def _in_background(build: Callable[[], TemplateIndex]) -> Future[TemplateIndex]:
    """An executor's thread would keep the process from exiting until it had finished."""
    future: Future[TemplateIndex] = Future()

    def work() -> None:
        try:
            future.set_result(build())
        except Exception as error:  # noqa: BLE001 - The owner's thread raises it.
            future.set_exception(error)

    threading.Thread(target=work, name="indexer", daemon=True).start()
    return future
