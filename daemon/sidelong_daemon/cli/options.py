"""The options that commands share, and the settings that come of them."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidelong_daemon.cli.output import complain
from sidelong_faces.ownership import handed_back

if TYPE_CHECKING:
    from sidelong_daemon.settings import Settings

SYSTEM_CONFIG = Path("/etc/sidelong/sidelong.toml")
_SHARED = "Settings"


def _remember(context: typer.Context, parameter: typer.CallbackParam, value: object) -> object:
    """Contexts share `meta`, so such an option may stand before the command or after it."""
    if value is not None:
        context.meta.setdefault(_SHARED, {})[parameter.name] = value
    return value


def _setting(name: str, description: str, metavar: str) -> Any:  # noqa: ANN401 - Typer's own type.
    return typer.Option(
        name, help=description, metavar=metavar, callback=_remember, rich_help_panel=_SHARED
    )


def shared_options(
    config: Annotated[Path | None, _setting("--config", "A TOML file of settings.", "FILE")] = None,
    gallery: Annotated[Path | None, _setting("--gallery", "The gallery's folder.", "DIR")] = None,
    models_dir: Annotated[
        Path | None, _setting("--models-dir", "A folder of model files.", "DIR")
    ] = None,
    device: Annotated[str | None, _setting("--device", "auto, cpu or cuda.", "NAME")] = None,
    false_name_rate: Annotated[
        float | None, _setting("--false-name-rate", "The share that may get a wrong name.", "RATE")
    ] = None,
) -> None:
    """Declares the options that every command takes. `settings_for` reads them."""


Json = Annotated[bool, typer.Option("--json", help="Print JSON lines.")]
Consent = Annotated[str | None, typer.Option(metavar="NOTE", help="How consent was given.")]
Expires = Annotated[
    str | None, typer.Option(metavar="DATE", help="The last day on which to name them, or `never`.")
]
RedisUrl = Annotated[str | None, typer.Option("--redis", metavar="URL", help="The Redis server.")]


def require_a_photo(paths: Sequence[Path]) -> None:
    """Fail now, before any model is loaded, if none of these files can be a usable picture."""
    from sidelong_faces.photos import header_fault

    faults = list(
        takewhile(bool, (header_fault(path) if path.is_file() else None for path in paths))
    )
    if faults and len(faults) == len(paths):
        for fault in faults:
            complain(fault)
        raise typer.Exit(1)


def settings_for(context: typer.Context, redis_url: str | None = None) -> Settings:
    """Load the settings, and set up the command by them."""
    from sidelong_daemon.logs import configure_logging

    settings = read_settings(context, redis_url)
    configure_logging(settings.log_level, as_json=settings.log_format == "json")
    context.with_resource(handed_back(settings.gallery, settings.cache_dir))
    return settings


def read_settings(context: typer.Context, redis_url: str | None) -> Settings:
    """The settings as the file, the environment and the flags have them now."""
    from sidelong_daemon.configuration import PREFIX, load_settings

    flags = dict(context.meta.get(_SHARED, {}))
    config = flags.pop("config", None) or os.environ.get(f"{PREFIX}CONFIG")
    if redis_url is not None:
        flags["redis"] = {"url": redis_url}
    if config is None and os.access(SYSTEM_CONFIG, os.R_OK):
        config = SYSTEM_CONFIG
    return load_settings(Path(config) if config else None, flags)
