"""The `sidelong` command. Heavy libraries are imported late, so that it starts fast."""

from sidelong_daemon.cli.app import app, main

__all__ = ["app", "main"]
