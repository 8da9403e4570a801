"""A program that can be started, stopped, frozen and killed."""

import shutil
import signal
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from random import SystemRandom
from typing import Self

PATIENCE_SECONDS = 60
_FETCHED_SERVERS = Path(__file__).parents[1] / ".cache/servers/bin"
# Below the kernel's own range, so that no client takes a port while its server is down.
_PORTS = count(SystemRandom().randrange(10_000, 28_000))


def find_program(name: str) -> str | None:
    """On the PATH, or where `tools/get_servers.sh` puts it."""
    return shutil.which(name) or shutil.which(name, path=_FETCHED_SERVERS)


def is_listening(port: int) -> bool:
    """Whether something accepts connections there."""
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    """One that this process has not been given before."""
    while True:
        try:
            socket.create_server(("127.0.0.1", port := next(_PORTS))).close()
        except OSError:
            continue
        return port


def wait_until[Found](condition: Callable[[], Found | None]) -> Found:
    """The condition's first true result. Raises `TimeoutError` after a minute."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("it never happened")
        time.sleep(0.05)
    return result


class Process(ABC):
    """Has a port and a folder of its own. As a context manager, it runs for the block."""

    def __init__(self, parent: Path) -> None:
        self.port = free_port()
        self.folder = parent / f"{type(self).__name__}-{self.port}"
        self.folder.mkdir()
        self.environment: dict[str, str] | None = None
        self.child: subprocess.Popen[bytes]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @abstractmethod
    def command(self) -> list[str]:
        """What starts it."""

    def is_ready(self) -> bool:
        """Whether it has finished starting."""
        return is_listening(self.port)

    @property
    def log(self) -> str:
        """All that it has written, over all its starts."""
        return (self.folder / "log").read_text()

    def start(self) -> None:
        """Returns once it is ready."""
        with (self.folder / "log").open("a") as log:
            self.child = subprocess.Popen(
                self.command(), cwd=self.folder, env=self.environment, stdout=log, stderr=log
            )
        try:
            wait_until(lambda: self.child.poll() is not None or self.is_ready())
        except BaseException:
            self.kill()
            raise
        if self.child.returncode is not None:
            raise RuntimeError(self.log)

    def stop(self) -> int:
        """Send SIGTERM, and return its exit status."""
        self.child.terminate()
        return self.child.wait(PATIENCE_SECONDS)

    def kill(self) -> None:
        """As a power cut would."""
        self.child.kill()
        self.child.wait()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its sockets stay open, and say nothing."""
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)
