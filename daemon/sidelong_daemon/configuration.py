"""Loads the settings: a TOML file, then the environment, then flags, the later winning."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from sidelong_daemon.errors import SettingsError
from sidelong_daemon.settings import SECTIONS, Settings

PREFIX = "SIDELONG_"
MAX_FILE_BYTES = 1_000_000
_PASTED = "\xa0\u201c\u201d\u2018\u2019"
_PLACES = ("gallery", "recogniser_file", "animator_dir", "models_dir", "weights_dir", "cache_dir")
_TABLES = ("redis", "monitoring", "console")


class _Environment(BaseSettings, Settings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_nested_delimiter="_", env_nested_max_split=1, env_ignore_empty=True
    )


def load_settings(config: Path | None, flags: Mapping[str, Any]) -> Settings:
    """Merge the three layers. Each is checked alone, so that an error can name its origin."""
    layers = {
        str(config): _from_file(config) if config else {},
        "the environment": _from_environment(),
        "the command line": dict(flags),
    }
    merged: dict[str, Any] = {}
    context = {"folder": config.absolute().parent if config else Path()}
    for origin, layer in layers.items():
        try:
            Settings.model_validate(layer, context=context)
        except ValidationError as error:
            raise SettingsError(f"{origin}: {_explained(error.errors()[0])}") from None
        merged |= layer | {name: merged.get(name, {}) | layer.get(name, {}) for name in _TABLES}
    return Settings.model_validate(merged, context=context)


def _from_file(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text) > MAX_FILE_BYTES:
            raise SettingsError(f"{path}: larger than the limit of 1 MB for settings")
        values = tomllib.loads(text)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        pasted = "; it has no-break spaces or curly quotes" if set(text) & set(_PASTED) else ""
        raise SettingsError(f"{path}: not valid TOML: {error}{pasted}") from error
    # A service's working folder is seldom the one that its settings were written in.
    for key in _PLACES:
        if isinstance(values.get(key), str):
            if not values[key].strip():
                raise SettingsError(f"{path}: {key} is empty; give a path or leave the key out")
            values[key] = path.absolute().parent / Path(values[key]).expanduser()
    return values


def _from_environment() -> dict[str, Any]:
    names = [
        *Settings.model_fields,
        *(f"{table}_{key}" for table in _TABLES for key in SECTIONS[table].model_fields),
        "config",
    ]
    for variable in os.environ:
        name = variable.upper().removeprefix(PREFIX).lower()
        if variable.upper().startswith(PREFIX) and name not in names:
            # Only a near miss is an error: Kubernetes and Docker invent variables with any prefix.
            for meant in get_close_matches(name, names, n=1, cutoff=0.75):
                raise SettingsError(
                    f"{variable} is not a setting; did you mean {PREFIX}{meant.upper()}?"
                )
    try:
        return EnvSettingsSource(_Environment)()
    except UnreadableVariable as error:
        raise SettingsError(f"the environment: {error}; for Redis, set {PREFIX}REDIS_URL") from None


def _explained(error: ErrorDetails) -> str:
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in error["loc"])
    if error["type"] == "extra_forbidden":
        return f"unknown setting {place!r}{_suggestion(error['loc'])}"
    if error["type"] == "model_type":
        return f"{place} must be a table, as in config/cpu.toml"
    if error["type"] == "value_error":
        return f"{place}: {error['ctx']['error']}"
    # Whatever is in a table may be a password.
    shown = isinstance(error["input"], int | float | str) and error["loc"][0] not in SECTIONS
    return f"{place}: {error['msg'].lower()}" + (f", not {error['input']!r}" if shown else "")


def _suggestion(place: tuple[int | str, ...]) -> str:
    key = str(place[-1])
    known: Iterable[str] = (SECTIONS[place[0]] if len(place) > 1 else Settings).model_fields
    if len(place) > 1 and key in Settings.model_fields:
        return "; move it above the first [table]"
    return "".join(
        f"; did you mean {meant!r}?" for meant in get_close_matches(key, list(known), n=1)
    )
