"""Writes the table in docs/settings.md from the settings' own descriptions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from sidelong_daemon.settings import SECTIONS, Settings

PAGE = Path(__file__).parents[1] / "docs/settings.md"
_HEADING = "| Setting | Default | Meaning |\n|---|---|---|\n"
_MACHINES_OWN = {
    "gallery": "`~/.local/share/sidelong/gallery`",
    "cache_dir": "`~/.cache/sidelong`",
    "node": "the host's name",
}


def page() -> str:
    """The page as it should be: its own text, then the table."""
    return PAGE.read_text().partition(_HEADING)[0] + _HEADING + "".join(_rows(Settings, ""))


def _rows(model: type[BaseModel], prefix: str) -> Iterator[str]:
    for name, field in model.model_fields.items():
        if not prefix and name in SECTIONS:
            yield from _rows(SECTIONS[name], f"{name}.")
            continue
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        listed = f" One of {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        default = _MACHINES_OWN.get(name) or _default(field)
        yield f"| `{prefix}{name}` | {default} | {field.description}{listed} |\n"


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    return (
        "" if field.default is None or field.default_factory else f"`{json.dumps(field.default)}`"
    )


if __name__ == "__main__":
    PAGE.write_text(page())
