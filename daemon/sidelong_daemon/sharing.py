"""Connects a box's gallery to the others', as the settings ask."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from sidelong_daemon.errors import SettingsError
from sidelong_daemon.settings import Settings
from sidelong_gallery.dossiers import Adapter
from sidelong_gallery.records import TemplateRecord
from sidelong_gallery.store import Store

if TYPE_CHECKING:
    from sidelong_daemon.events import RedisAddress
    from sidelong_faces.recognition import Recogniser
    from sidelong_gallery.replication import Replicator


class Sharing:
    """Reads the key at once, so that a bad one is an error before any work is done."""

    def __init__(self, settings: Settings) -> None:
        address, key = settings.redis.address(), settings.redis.gallery_key()
        if address is None or key is None:
            raise SettingsError(
                "to share the gallery, set both redis.url and redis.gallery_key_file"
            )
        self.address: RedisAddress = address
        self._key = key

    @contextmanager
    def replicator(self, store: Store, adapt: Adapter) -> Iterator[Replicator]:
        """One connection's worth. Redis's failures come out as `DeliveryError`."""
        from sidelong_gallery.replication import Replicator

        with self.address.errors(), self.address.connect() as client:
            yield Replicator(store, client, self._key, adapt)


def lazy_adapter(settings: Settings, store: Store) -> Adapter:
    """Loads the recogniser only if a template does arrive."""

    @cache
    def recogniser() -> Recogniser:
        from sidelong_faces.models import load_models

        choice = replace(settings.model_choice, animator="none")
        return load_models(choice, store.fitted.last_layers()).analyser.recogniser

    def adapt(records: list[TemplateRecord]) -> list[TemplateRecord]:
        from sidelong_gallery.templates import reembedded

        return reembedded(records, recogniser())

    return adapt
