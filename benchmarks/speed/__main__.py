"""The plain loop reads its models from SIDELONG_MODELS_DIR, or from where Sidelong put them."""

import typer

from benchmarks.speed.commands import commands
from benchmarks.speed.live import live
from benchmarks.speed.race import clips, scenes

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
for command in (clips, scenes, live, commands):
    app.command()(command)
app()
