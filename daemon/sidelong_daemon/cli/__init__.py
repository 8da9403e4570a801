"""The `sidelong` command. Commands import their heavy libraries late, so that light ones start fast."""

from sidelong_daemon.cli.app import app, main

__all__ = ["app", "main"]
