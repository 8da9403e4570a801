"""Each command takes a folder with `clip.mp4`, `truth.json` and `people/`."""

import typer

from benchmarks.service.faults import faults
from benchmarks.service.load import load
from benchmarks.service.passages import passages
from benchmarks.service.soak import soak

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
for command in (passages, load, faults, soak):
    app.command()(command)
app()
