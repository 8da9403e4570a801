"""Writes docs/event.schema.json from the event's own definition."""

import json
from pathlib import Path

from pydantic.json_schema import GenerateJsonSchema

from sidelong_daemon.events import Event

FILE = Path(__file__).parents[1] / "docs/event.schema.json"


def text() -> str:
    """The file as it should be."""
    schema = Event.model_json_schema(mode="serialization")
    return json.dumps({"$schema": GenerateJsonSchema.schema_dialect, **schema}, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(text())
