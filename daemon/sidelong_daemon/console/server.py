"""Puts the console together, and serves it on a thread of its own."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from importlib.metadata import version

import structlog
import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from sidelong_daemon.console.access import Access
from sidelong_daemon.console.backstage import Backstage
from sidelong_daemon.console.pages import STATIC, pages
from sidelong_daemon.console.people_api import changing_api, listing_api
from sidelong_daemon.console.watching_api import watching_api
from sidelong_daemon.delivery.sinks import RecentEvents
from sidelong_daemon.engine import Engine
from sidelong_daemon.errors import SettingsError
from sidelong_daemon.pipeline import Observer
from sidelong_daemon.service.health import Health
from sidelong_daemon.settings import ConsoleSettings
from sidelong_faces.errors import SidelongError

_MOST_CONNECTIONS = 200


def console_app(backstage: Backstage, settings: ConsoleSettings) -> FastAPI:
    """FastAPI's own documentation pages are off, because they load scripts from elsewhere."""
    access = Access(settings)
    app = FastAPI(
        title="Sidelong",
        version=version("sidelong"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.middleware("http")(access.guard)
    app.exception_handler(SidelongError)(_explained)
    for router in (
        pages(access),
        watching_api(backstage),
        listing_api(backstage),
        changing_api(backstage),
    ):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=STATIC))
    return app


@contextmanager
def serving(
    engine: Engine, health: Callable[[], Health], recent: RecentEvents
) -> Iterator[Observer]:
    """Gives what the pipeline must show its frames to. Bad settings are an error at once."""
    settings, backstage = engine.settings.console, Backstage(engine, health, recent)
    config = uvicorn.Config(
        console_app(backstage, settings),
        log_config=None,
        log_level="error",
        access_log=False,  # Searches hold names.
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=1,
        ssl_certfile=settings.certificate_file,
    )
    try:
        config.load()
    except OSError as error:
        raise SettingsError(
            f"{settings.certificate_file}: must hold a certificate and its key, as PEM ({error})"
        ) from error
    try:
        family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise SettingsError(
            f"cannot serve the console on {settings.host}:{settings.port}: {error.strerror}"
        ) from error
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="console", daemon=True)
    thread.start()
    scheme = "https" if settings.certificate_file else "http"
    structlog.get_logger().info(
        "serving the console", url=f"{scheme}://{settings.host}:{settings.port}"
    )
    try:
        yield backstage.viewfinder.observe
    finally:
        server.should_exit = True
        thread.join(0.3)


def _explained(_: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, HTTPStatus.BAD_REQUEST)
