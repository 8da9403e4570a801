"""Serves `/healthz` and `/metrics`."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from prometheus_client import CONTENT_TYPE_LATEST

from sidelong_daemon.service.health import Health
from sidelong_daemon.service.metrics import Metrics


@contextmanager
def monitoring(
    host: str, port: int, health: Callable[[], Health], metrics: Metrics
) -> Iterator[None]:
    """Answer on threads of its own, so that a pipeline that hangs is reported. Raises `OSError`."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/healthz":
                found = health()
                status = HTTPStatus.OK if found.healthy else HTTPStatus.SERVICE_UNAVAILABLE
                self._reply(status, "application/json", found.model_dump_json().encode())
            elif path == "/metrics":
                self._reply(HTTPStatus.OK, CONTENT_TYPE_LATEST, metrics.text())
            else:
                self.send_error(HTTPStatus.NOT_FOUND)

        def log_message(self, *_: object) -> None:
            """A scrape every few seconds would fill the journal."""

        def _reply(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        block_on_close = False

    with Server((host, port), Handler) as server:
        threading.Thread(
            target=server.serve_forever, args=(0.2,), name="monitoring", daemon=True
        ).start()
        try:
            yield
        finally:
            server.shutdown()
