"""Looks after a pipeline that watches cameras: reloads, the watchdog, and the health report."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import structlog

from sidelong_daemon.cameras import configured_sources
from sidelong_daemon.clock import uptime
from sidelong_daemon.delivery.redis_sink import RedisSink
from sidelong_daemon.delivery.sinks import Sink
from sidelong_daemon.engine import Engine
from sidelong_daemon.errors import SettingsError
from sidelong_daemon.pipeline import Pipeline
from sidelong_daemon.service.health import Health, health_of
from sidelong_daemon.service.housekeeper import Housekeeper
from sidelong_daemon.service.metrics import Metrics
from sidelong_daemon.service.monitoring import monitoring
from sidelong_daemon.service.systemd import notify, watchdog_seconds
from sidelong_daemon.settings import Settings
from sidelong_faces.errors import ModelError, SidelongError
from sidelong_faces.geometry import ALIGNED_SIDE

_PROOF_SECONDS = 3.0
_RELOADED = {"cameras", "min_face_pixels", "decoder"}

_log = structlog.get_logger()


class Supervisor:
    """It works in the pipeline's own thread, so its signs of life stop when the pipeline does."""

    def __init__(
        self, engine: Engine, pipeline: Pipeline, sink: Sink, reread: Callable[[], Settings] | None
    ) -> None:
        self._engine = engine
        self._pipeline = pipeline
        self._redis = sink if isinstance(sink, RedisSink) else None
        self._reread = reread
        self._housekeeper: Housekeeper | None = None
        self._reload_wanted = False
        self._proof_seconds = min(_PROOF_SECONDS, (watchdog_seconds() or _PROOF_SECONDS * 3) / 3)
        self._proof_due = 0.0

    def health(self) -> Health:
        """Any thread may ask."""
        chores = self._housekeeper.problem if self._housekeeper else None
        return health_of(self._pipeline, self._redis, self._engine.models.device, chores)

    @contextmanager
    def running(self) -> Iterator[Callable[[], None]]:
        """Serve health and heed SIGHUP. Gives what the pipeline must call at every turn.

        systemd hears of readiness even if every camera is down.
        """
        with ExitStack() as stack:
            if self._engine.store.database.folder:
                self._housekeeper = stack.enter_context(closing(Housekeeper(self._engine)))
            self._serve(stack)
            stack.callback(
                signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, self._want_reload)
            )
            if self._redis:
                self._redis.heartbeat = lambda: self.health().heartbeat()
            self._prove_networks()
            _log.info(
                "watching", enrolled=self._pipeline.enrolled, device=self._engine.models.device
            )
            notify("READY=1")
            stack.callback(notify, "STOPPING=1")
            yield self._tend

    def _tend(self) -> None:
        if self._reload_wanted:
            self._reload_wanted = False
            notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
            self._reload()
            notify("READY=1")
        if uptime() >= self._proof_due:
            self._proof_due = uptime() + self._proof_seconds
            self._prove_networks()
            if self._housekeeper:
                self._housekeeper.check()
            health = self.health()
            summary = "; ".join(health.problems) or f"watching {len(health.cameras)} cameras"
            notify("WATCHDOG=1", f"STATUS={summary.splitlines()[0]} ({health.device})")

    def _serve(self, stack: ExitStack) -> None:
        settings = self._engine.settings.monitoring
        if not settings.port:
            return
        metrics = Metrics(self._pipeline, self._redis, self.health)
        try:
            stack.enter_context(monitoring(settings.host, settings.port, self.health, metrics))
        except OSError as error:
            problem = f"cannot serve health on {settings.host}:{settings.port}: {error.strerror}"
            if settings.model_fields_set:
                raise SettingsError(problem) from error
            _log.warning(problem)  # Someone who is trying a camera beside the service needs none.

    def _prove_networks(self) -> None:
        """An empty scene asks nothing of the recogniser, which could then be dead unnoticed."""
        blank = np.zeros((1, ALIGNED_SIDE, ALIGNED_SIDE, 3), np.uint8)
        if not np.isfinite(self._engine.models.analyser.recogniser.network(blank)).all():
            raise ModelError(f"the recogniser on {self._engine.models.device} gives no numbers")

    def _want_reload(self, *_: object) -> None:
        self._reload_wanted = True

    def _reload(self) -> None:
        if self._reread is None:
            _log.warning("nothing to reload: the sources came from the command line")
            return
        try:
            settings = self._reread()
            sources = configured_sources(settings)
        except SidelongError as error:
            _log.error("kept the old settings", cause=str(error))
            return
        self._pipeline.set_sources(sources)
        before = self._engine.settings
        if stale := [
            name
            for name, value in settings
            if name not in _RELOADED and value != getattr(before, name)
        ]:
            _log.warning("these settings need a restart", settings=stale)
        _log.info("reloaded", cameras=len(sources))
