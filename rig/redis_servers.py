"""Redis alone, behind Sentinel, and as a Cluster."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import redis

from rig.process import Process, find_program, free_port, wait_until
from sidelong_daemon.events import Event, EventType, Subscriber
from sidelong_daemon.events.connection import command

MASTER_NAME = "Doors"
_SLOTS = 16384


class RedisServer(Process):
    """Syncs every write to its append-only file. `settings` are lines of redis.conf."""

    def __init__(self, parent: Path, *settings: str) -> None:
        super().__init__(parent)
        self.url = f"redis://127.0.0.1:{self.port}"
        common = f"port {self.port}", "bind 127.0.0.1", "appendonly yes", "appendfsync always"
        (self.folder / "redis.conf").write_text(
            "\n".join([*common, "repl-diskless-sync-delay 0", *settings])
        )

    def command(self) -> list[str]:
        """What starts it."""
        return [find_program("redis-server") or "redis-server", "redis.conf"]

    def is_ready(self) -> bool:
        """It accepts connections before it has loaded its file."""
        with suppress(redis.RedisError):
            return bool(self.ask("PING"))
        return False

    def ask(self, *words: object) -> Any:  # noqa: ANN401 - Replies have no useful type.
        """Its reply to one command."""
        with redis.Redis.from_url(self.url, protocol=2) as client:
            return command(client, *words)

    def events(self, kind: EventType | None = None) -> list[Event]:
        """The stream's events, or those of one type."""
        items = Subscriber(self.url).history(follow=False)
        return [item for item in items if isinstance(item, Event) and kind in {None, item.type}]


class Sentinel(RedisServer):
    """Fails over by itself, after a second."""

    def __init__(self, parent: Path, master: RedisServer) -> None:
        super().__init__(
            parent,
            f"sentinel monitor {MASTER_NAME} 127.0.0.1 {master.port} 1",
            f"sentinel down-after-milliseconds {MASTER_NAME} 1000",
            f"sentinel failover-timeout {MASTER_NAME} 3000",
        )

    def command(self) -> list[str]:
        """What starts it."""
        return [*super().command(), "--sentinel"]


@contextmanager
def replicated(parent: Path) -> Iterator[tuple[RedisServer, RedisServer]]:
    """A master, and a replica that has caught up with it."""
    with (
        RedisServer(parent) as master,
        RedisServer(parent, f"replicaof 127.0.0.1 {master.port}") as replica,
    ):
        wait_until(lambda: replica.ask("INFO", "replication")["master_link_status"] == "up")
        yield master, replica


@contextmanager
def cluster(parent: Path) -> Iterator[list[RedisServer]]:
    """Three masters that share the slots."""
    with ExitStack() as stack:
        nodes: list[RedisServer] = []
        for third in range(3):
            bus = free_port()
            node = stack.enter_context(
                RedisServer(parent, "cluster-enabled yes", f"cluster-port {bus}")
            )
            node.ask("CLUSTER", "ADDSLOTSRANGE", third * _SLOTS // 3, (third + 1) * _SLOTS // 3 - 1)
            for other in nodes:
                other.ask("CLUSTER", "MEET", "127.0.0.1", node.port, bus)
            nodes.append(node)
        wait_until(
            lambda: all(b"cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in nodes)
        )
        yield nodes
