"""Writes the reference in docs/commands.md from the commands' own help."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

from sidelong_daemon.cli.app import app

PAGE = Path(__file__).parents[1] / "docs/commands.md"
_FIRST_HEADING = "\n## "


def page() -> str:
    """The page as it should be: its own text, then a section for each command."""
    return PAGE.read_text().partition(_FIRST_HEADING)[0] + "".join(_sections(get_command(app), ""))


def _sections(group: Any, prefix: str) -> Iterator[str]:  # noqa: ANN401 - Typer hides these types.
    for name, command in sorted(getattr(group, "commands", {}).items()):
        own = [each for each in command.params if each.rich_help_panel != "Settings"]
        arguments = [each.metavar for each in own if each.param_type_name == "argument"]
        yield f"{_FIRST_HEADING}`{' '.join([prefix + name, *arguments])}`\n\n{command.help}\n"
        if described := [each for each in own if each.help]:
            yield "\n| Option | Meaning |\n|---|---|\n"
            yield from map(_row, described)
        yield from _sections(command, f"{prefix}{name} ")


def _row(parameter: Any) -> str:  # noqa: ANN401 - As above.
    spelling = parameter.metavar
    if parameter.param_type_name == "option":
        value = "" if parameter.is_flag else parameter.metavar or parameter.name.upper()
        spelling = f"{' / '.join([*parameter.opts, *parameter.secondary_opts])} {value}".strip()
    default = "on" if parameter.default is True else parameter.default
    return f"| `{spelling}` | {parameter.help}{f' Default: {default}.' if default else ''} |\n"


if __name__ == "__main__":
    PAGE.write_text(page())
