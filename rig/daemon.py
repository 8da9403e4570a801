"""`sidelong run`, started as systemd would start it."""

import os
import signal
import socket
import sys
from collections.abc import Mapping
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import tomli_w
from prometheus_client.parser import text_string_to_metric_families

from rig.process import PATIENCE_SECONDS, Process, wait_until
from sidelong_daemon.service.health import Health


class Daemon(Process):
    """Has a settings file, a notification socket and a health port."""

    def __init__(self, parent: Path, **settings: object) -> None:
        super().__init__(parent)
        self.config = self.folder / "sidelong.toml"
        self._settings: Mapping[str, object] = {"monitoring": {"port": self.port}}
        self.configure(**settings)
        self.environment = os.environ | {"NOTIFY_SOCKET": f"@sidelong-{self.port}"}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._socket.bind(f"\0sidelong-{self.port}")
        self._notices: list[str] = []

    def __exit__(self, *_: object) -> None:
        self.kill()
        self._socket.close()

    def command(self) -> list[str]:
        """What starts it."""
        return [sys.executable, "-m", "sidelong_daemon", "run", "--config", str(self.config)]

    def start(self) -> None:
        """Returns once it has sent READY=1."""
        self.notices().clear()
        super().start()

    def is_ready(self) -> bool:
        """Whether it has said so since its start or reload."""
        return "READY=1" in self.notices()

    def configure(self, **changes: object) -> None:
        """Rewrite the settings file."""
        self._settings = {**self._settings, **changes}
        self.config.write_text(tomli_w.dumps(self._settings))

    def reload(self) -> None:
        """Returns once it has finished reloading."""
        self.notices().clear()
        self.child.send_signal(signal.SIGHUP)
        wait_until(self.is_ready)

    def notices(self) -> list[str]:
        """What it has told systemd. The kernel holds only a few unread."""
        with suppress(BlockingIOError):
            while True:
                self._notices.append(self._socket.recv(65536).decode())
        return self._notices

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of a page."""
        with closing(HTTPConnection("127.0.0.1", self.port, PATIENCE_SECONDS)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def health(self) -> Health:
        """What `/healthz` says."""
        return Health.model_validate_json(self.get("/healthz")[1])

    def metric(self, name: str, **labels: str) -> float:
        """The sum of the series that have this name and these labels."""
        families = text_string_to_metric_families(self.get("/metrics")[1])
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )
