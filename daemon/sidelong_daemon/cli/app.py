"""The list of commands, and what becomes of their failures."""

import inspect
import io
import os
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated

import typer

from sidelong_daemon.cli import accuracy, enrolling, installation, people, stills, streams, upkeep
from sidelong_daemon.cli.options import shared_options
from sidelong_daemon.cli.output import complain, say
from sidelong_faces.errors import SidelongError

_COMMANDS: dict[str, list[Callable[..., None]]] = {
    "People": [enrolling.enroll, people.remove],
    "Gallery": [upkeep.backup, upkeep.restore, upkeep.sync, upkeep.reembed],
    "Recognition": [streams.run, streams.events, stills.identify, stills.verify],
    "Accuracy": [accuracy.evaluate, accuracy.train, accuracy.calibrate, accuracy.untrain],
    "Installation": [installation.demo, installation.models, installation.doctor],
}
_OF_PEOPLE: list[Callable[..., None]] = [
    people.show,
    people.rename,
    people.edit,
    people.merge,
    people.audit,
    people.export,
    people.log,
]


def _with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    own, shared = inspect.signature(command), inspect.signature(shared_options).parameters

    @wraps(command)
    def wrapped(**arguments: object) -> None:
        command(**{name: value for name, value in arguments.items() if name not in shared})

    added = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in shared.values()]
    wrapped.__signature__ = own.replace(parameters=[*own.parameters.values(), *added])  # type: ignore[attr-defined]
    wrapped.__annotations__ = command.__annotations__ | shared_options.__annotations__
    return wrapped


def _print_version(wanted: bool) -> None:  # noqa: FBT001 - Typer passes it by position.
    if wanted:
        from importlib.metadata import version

        say(f"sidelong {version('sidelong')}")
        raise typer.Exit


def _root(
    *,
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Name enrolled people on camera streams, even in side profile."""


# Typer's own tracebacks can print local variables, and those hold passwords.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.callback()(_with_shared_options(_root))
for _panel, _commands in _COMMANDS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_with_shared_options(_command))
_people = typer.Typer()
_people.callback(invoke_without_command=True)(_with_shared_options(people.people))
for _command in _OF_PEOPLE:
    _people.command()(_with_shared_options(_command))
app.add_typer(_people, name="people", rich_help_panel="People")


def main() -> None:
    """Run the command line. A failure that the user can put right gets one line and status 1."""
    # NumPy's matrices here are small, and its idle threads would spin on the networks' cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON is UTF-8, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(prog_name="sidelong")
    except SidelongError as error:
        complain(error)
        sys.exit(1)
