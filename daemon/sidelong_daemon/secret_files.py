"""Settings that name a file which holds a password or a key."""

import os
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, ValidationInfo

from sidelong_daemon.errors import SettingsError

_MAX_LENGTH = 4096


def _located(path: Path, info: ValidationInfo) -> Path:
    """Among systemd's credentials if it is there, and otherwise beside the settings file."""
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if credentials and Path(credentials, path).exists():
        return Path(credentials, path)
    return Path(info.context["folder"] if info.context else "", path.expanduser())


SecretFile = Annotated[Path, AfterValidator(_located)]


def read_secret(path: Path) -> str:
    """The file's one line."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            secret = file.read(_MAX_LENGTH).strip("\n")
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError:
        raise SettingsError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    if not secret or not secret.isprintable():
        raise SettingsError(f"{path}: must hold the secret alone, on one line")
    return secret
