"""Each command takes CFP's folder."""

import typer

from benchmarks.gallery.bulk import bulk
from benchmarks.gallery.kills import kills
from benchmarks.gallery.scale import scale

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
for command in (scale, bulk, kills):
    app.command()(command)
app()
