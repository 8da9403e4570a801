"""Finds the Redis server that holds the stream, and connects to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.connection import SSLConnection, parse_url
from redis.retry import Retry

from sidelong_daemon.addresses import with_encoded_credentials, without_secrets
from sidelong_daemon.errors import DeliveryError, SettingsError
from sidelong_daemon.events.schema import STREAM

TIMEOUT_SECONDS = 3
_URL_FORMS = "redis://host:port, rediss://host:port or unix:///path"


@dataclass(frozen=True)
class RedisAddress:
    """One server, a master that Sentinels watch, or a Cluster."""

    url: str = field(repr=False)
    """With Sentinel, its host is the master's name. It may hold a login and TLS options."""
    sentinels: tuple[str, ...] = field(default=(), repr=False)
    """The Sentinels' own URLs."""
    cluster: bool = False
    other_nodes: tuple[str, ...] = field(default=(), repr=False)
    """More nodes of the Cluster to ask, should `url`'s be down."""

    def __post_init__(self) -> None:
        for url in (self.url, *self.sentinels, *self.other_nodes):
            _options(url)

    def __str__(self) -> str:
        return without_secrets(self.url)

    def connect(self) -> redis.Redis:
        """A client of whichever server holds the stream now. It neither waits long nor retries."""
        return redis.Redis.from_pool(redis.ConnectionPool(**_options(self.url) | self.locate()))

    def check(self) -> None:
        """Raise `DeliveryError` unless that server answers."""
        with self.errors(), self.connect() as client:
            client.ping()

    def locate(self) -> dict[str, Any]:
        """The `host` and `port` of that server, where they are not simply the URL's."""
        failure: Exception = redis.ConnectionError("no server knows where the stream is")
        for url in self.sentinels or ((self.url, *self.other_nodes) if self.cluster else ()):
            try:
                with redis.Redis.from_pool(redis.ConnectionPool(**_options(url))) as guide:
                    if (
                        found := _ask_sentinel(guide, self.url)
                        if self.sentinels
                        else _ask_cluster(guide)
                    ):
                        return {
                            "host": found[0].decode() or _options(url)["host"],
                            "port": int(found[1]),
                        }
            except redis.RedisError as error:
                failure = error
        if self.sentinels or self.cluster:
            raise failure
        return {}

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Raise Redis's failures as `DeliveryError`."""
        try:
            yield
        except (redis.RedisError, OSError) as error:
            raise DeliveryError(f"{self}: {error}") from error


def server_seconds(client: redis.Redis) -> float:
    """Redis's clock, which every box and subscriber goes by, whatever its own says."""
    whole, microseconds = command(client, "TIME")
    return float(whole + microseconds / 1e6)


def command(client: redis.Redis, *words: object) -> Any:  # noqa: ANN401 - Replies have no useful type.
    """Redis's reply to a command."""
    return client.execute_command(*words)  # type: ignore[no-untyped-call]


def _options(url: str) -> dict[str, Any]:
    try:
        options: dict[str, Any] = parse_url(with_encoded_credentials(url))  # type: ignore[no-untyped-call]
    except ValueError:
        raise SettingsError(
            f"{without_secrets(url)}: not a Redis URL; expected {_URL_FORMS}"
        ) from None
    if options.get("connection_class") is SSLConnection:
        options.setdefault("ssl_check_hostname", True)
    timeouts = {"socket_timeout": TIMEOUT_SECONDS, "socket_connect_timeout": TIMEOUT_SECONDS}
    # The shape of replies differs between the protocols.
    return timeouts | options | {"protocol": 2, "retry": Retry(NoBackoff(), 0)}


def _ask_sentinel(sentinel: redis.Redis, url: str) -> list[bytes] | None:
    name = without_secrets(url).partition("://")[2].split("/")[0].split("?")[0]  # Case counts.
    found: list[bytes] | None = command(sentinel, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", name)
    return found


def _ask_cluster(node: redis.Redis) -> list[bytes] | None:
    slot = command(node, "CLUSTER", "KEYSLOT", STREAM)
    return next(
        (
            master
            for first, last, master, *_ in command(node, "CLUSTER", "SLOTS")
            if first <= slot <= last
        ),
        None,
    )
