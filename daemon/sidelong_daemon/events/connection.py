"""Connections to Redis, and its errors in Sidelong's words."""

from collections.abc import Iterator
from contextlib import contextmanager

import redis

from sidelong_daemon.addresses import with_encoded_credentials, without_secrets
from sidelong_daemon.errors import DeliveryError, SettingsError

TIMEOUT_SECONDS = 3


def connect(url: str) -> redis.Redis:
    """A client that connects on first use and never waits long."""
    try:
        return redis.Redis.from_url(
            with_encoded_credentials(url),
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            protocol=2,  # The shape of replies differs between the protocols.
        )
    except ValueError:
        expected = "redis://host:port, rediss://host:port or unix:///path"
        raise SettingsError(
            f"{without_secrets(url)}: not a Redis URL; expected {expected}"
        ) from None


@contextmanager
def redis_errors(url: str) -> Iterator[None]:
    """Raise Redis's failures as `DeliveryError`."""
    try:
        yield
    except redis.RedisError as error:
        raise DeliveryError(f"{without_secrets(url)}: {error}") from error
