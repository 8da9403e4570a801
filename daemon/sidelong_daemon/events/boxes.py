"""Which boxes are alive. One that dies sends no `camera_down`, but its heartbeat expires."""

from pydantic import BaseModel

from sidelong_daemon.events.connection import RedisAddress, command
from sidelong_daemon.events.schema import side_key

NODES_KEY = side_key("nodes")
HEARTBEAT_LIFE_SECONDS = 10


class Heartbeat(BaseModel, frozen=True):
    """What a box says of itself every two seconds."""

    healthy: bool
    problems: list[str]
    cameras: dict[str, str]
    """Each one's condition: up, down, frozen or flat."""


def heartbeat_key(node: str) -> str:
    """The key that holds a box's heartbeat while it is alive."""
    return side_key(f"heartbeat:{node}")


def boxes(redis: str | RedisAddress) -> dict[str, Heartbeat | None]:
    """Every box that has ever watched a camera, with its heartbeat, or None if it has stopped."""
    address = RedisAddress(redis) if isinstance(redis, str) else redis
    with address.errors(), address.connect() as client:
        nodes = sorted(node.decode() for node in command(client, "SMEMBERS", NODES_KEY))
        beats = [command(client, "GET", heartbeat_key(node)) for node in nodes]
    return {
        node: Heartbeat.model_validate_json(beat) if beat else None
        for node, beat in zip(nodes, beats, strict=True)
    }
