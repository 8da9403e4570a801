"""Settings: a TOML file, then the environment, then flags, the later winning."""

import os
import socket
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from sidelong_daemon.errors import SettingsError
from sidelong_faces.choices import (
    AnimatorName,
    Device,
    ModelChoice,
    RecogniserName,
    default_cache_dir,
)

PREFIX = "SIDELONG_"
MAX_FILE_BYTES = 1_000_000
_PASTED = "\xa0\u201c\u201d\u2018\u2019"
_PLACES = ("gallery", "recogniser_file", "animator_dir", "models_dir", "weights_dir", "cache_dir")

Place = Annotated[Path, AfterValidator(Path.expanduser)]
Text = Annotated[str, Field(min_length=1, max_length=200)]


class _Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True
    )


class RedisSettings(_Section):
    """Where events go."""

    url: SecretStr | None = None
    """`redis://`, `rediss://` or `unix://`. Without it, `run` prints its events."""
    stream_length: int = Field(default=1_000_000, ge=100)
    """About how many events the stream keeps."""


class CameraSettings(_Section):
    """A source that `run` watches when it is given none."""

    name: Text
    """What events call it."""
    url: SecretStr
    """An `rtsp://` URL, `/dev/videoN` or a file."""
    labels: dict[str, str] = Field(default_factory=dict)
    """Copied into each of its events."""


class Settings(_Section):
    """Everything that can be set."""

    gallery: Place = Field(default_factory=lambda: user_data_path("sidelong") / "gallery")
    """The folder of enrolled people."""
    false_name_rate: float = Field(default=0.001, ge=1e-6, le=0.2)
    """The share of passages or photos that may get a wrong name. Lower names fewer people."""
    recogniser: RecogniserName = "sface"
    """The network that embeds faces. AdaFace's weights are for non-commercial research only."""
    recogniser_file: Place | None = None
    """With the recogniser `file`: an ArcFace-style ONNX model, or an AdaFace checkpoint."""
    animator: AnimatorName = "geometric"
    """What turns faces for Pose-TTA. `liveportrait` needs a GPU for live sources."""
    animator_dir: Place | None = None
    """A folder of LivePortrait checkpoints to use in place of the published ones."""
    device: Device = "auto"
    """`cuda` refuses to start without a GPU; `auto` takes one if there is one."""
    models_dir: Place | None = None
    """A folder of model files. Without it they are downloaded from the hub."""
    weights_dir: Place | None = None
    """A folder that replaces Sidelong's own weights, as the training recipe writes it."""
    cache_dir: Place = Field(default_factory=default_cache_dir)
    """Holds downloaded and compiled networks. It may be deleted."""
    min_face_pixels: int = Field(default=40, ge=24, le=1000)
    """The height of the smallest face to name in video. Doubling it quarters the search."""
    views_per_second: float = Field(default=10, gt=0, le=1000)
    """The most synthetic views to render for live sources, all together."""
    event_lifetime_seconds: float = Field(default=5, gt=0, le=3600)
    """How long after its frame a live event may be acted on."""
    node: Text = Field(default_factory=socket.gethostname)
    """What events call this box."""
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    """The least serious message to log."""
    log_format: Literal["text", "json"] = "text"
    """How logs are written."""
    redis: RedisSettings = RedisSettings()
    cameras: list[CameraSettings] = Field(default_factory=list, max_length=256)

    @property
    def model_choice(self) -> ModelChoice:
        """The part that `sidelong_faces` needs."""
        return ModelChoice(
            **{field.name: getattr(self, field.name) for field in fields(ModelChoice)}
        )


SECTIONS: dict[int | str, type[_Section]] = {"redis": RedisSettings, "cameras": CameraSettings}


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
    for origin, layer in layers.items():
        try:
            Settings.model_validate(layer)
        except ValidationError as error:
            raise SettingsError(f"{origin}: {_explained(error.errors()[0])}") from None
        merged |= layer | {"redis": merged.get("redis", {}) | layer.get("redis", {})}
    return Settings.model_validate(merged)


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
        *(f"redis_{key}" for key in RedisSettings.model_fields),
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
    # A URL may hold a password, and a table may hold a URL.
    shown = isinstance(error["input"], int | float) or (
        isinstance(error["input"], str) and error["loc"][0] not in {"redis", "cameras"}
    )
    return f"{place}: {error['msg'].lower()}" + (f", not {error['input']!r}" if shown else "")


def _suggestion(place: tuple[int | str, ...]) -> str:
    key = str(place[-1])
    known: Iterable[str] = (SECTIONS[place[0]] if len(place) > 1 else Settings).model_fields
    if len(place) > 1 and key in Settings.model_fields:
        return "; move it above the first [table]"
    return "".join(
        f"; did you mean {meant!r}?" for meant in get_close_matches(key, list(known), n=1)
    )
