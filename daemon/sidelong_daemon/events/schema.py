"""The one message that Sidelong sends."""

import uuid
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

STREAM = "sidelong:events"
"""The name of the Redis stream, and of the channel that carries fresh events."""

STREAM_FIELD = "event"

EventType = Literal["identified", "unknown", "retracted", "left", "camera_up", "camera_down"]


def side_key(name: str) -> str:
    """A key that a Cluster keeps on the stream's own server."""
    return f"{{{STREAM}}}:{name}"


def new_id() -> str:
    """An id that is unique across restarts and boxes."""
    return uuid.uuid4().hex


class Event(BaseModel):
    """Every field is always present, and null where it does not apply. See docs/events.md."""

    model_config = ConfigDict(
        frozen=True,
        serialize_by_alias=True,
        validate_by_name=True,
        json_schema_serialization_defaults_required=True,
    )

    schema_version: int = Field(default=1, alias="schema")
    id: str = Field(default_factory=new_id)
    type: EventType
    node: str
    camera: str
    track: str | None = None
    labels: dict[str, str] = Field(default_factory=dict)
    live: bool
    captured_at: AwareDatetime
    expires_at: AwareDatetime
    media_seconds: float
    person: str | None = None
    person_id: str | None = None
    roster_id: str | None = None
    score: float | None = None
    template: str | None = None
    template_id: str | None = None
    box: tuple[int, int, int, int] | None = None
    yaw_degrees: float | None = None
    pitch_degrees: float | None = None
    roll_degrees: float | None = None
    role: Literal["source", "driving"] | None = None
    retracts: str | None = None
