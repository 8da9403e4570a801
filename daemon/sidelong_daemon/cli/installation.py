"""The commands that set up and try out an installation."""

import sys
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sidelong_daemon.cli.enrolling import enrolled
from sidelong_daemon.cli.options import Json, settings_for
from sidelong_daemon.cli.output import say, say_json, say_table, tell
from sidelong_gallery.entries import Entry


def models(context: typer.Context, *, as_json: Json = False) -> None:
    """Fetch, check and compile the models that the settings name, and list them."""
    choice = settings_for(context).model_choice

    from sidelong_faces.model_files import obtain
    from sidelong_faces.models import load_models

    rows = [
        (file.name, file.licence, file.sha256, str(path)) for file, path in obtain(choice).items()
    ]
    device = load_models(choice).device
    if as_json:
        for row in rows:
            say_json(dict(zip(("model", "licence", "sha256", "path"), row, strict=True)))
    else:
        say_table(
            ("Model", "Licence", "Path"), [(name, terms, path) for name, terms, _, path in rows]
        )
    tell(f"Checked, and ready to run on {device}")


def doctor(
    context: typer.Context,
    photo: Annotated[
        Path | None,
        typer.Argument(metavar="[PHOTO]", help="A frontal portrait, to prove the weights on."),
    ] = None,
    *,
    as_json: Json = False,
) -> None:
    """Check the installation and, with a photo, that the recogniser and the animator work."""
    settings = settings_for(context)

    from sidelong_daemon.doctor import check_installation, check_on_photo
    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.stills import largest_face

    with open_engine(settings) as engine:
        findings = list(check_installation(engine))
        if photo:
            findings += check_on_photo(engine, largest_face(photo, engine.models.analyser))
    for finding in findings:
        if as_json:
            say_json(asdict(finding))
        else:
            say(f"{'ok    ' if finding.passed else 'FAILED'}  {finding.check}: {finding.detail}")
    if not all(finding.passed for finding in findings):
        raise typer.Exit(1)


def demo(
    context: typer.Context,
    *,
    annotate: Annotated[
        Path | None, typer.Option(metavar="OUT.mp4", help="Save the clip with boxes and names.")
    ] = None,
) -> None:
    """Run the whole pipeline on a made-up clip, with no camera or Redis."""
    settings = settings_for(context)

    from sidelong_daemon.cli.watching import watch_sources
    from sidelong_daemon.delivery.sinks import LineSink
    from sidelong_daemon.demo import CLIP_SECONDS, ENROLLED_NAME, compose
    from sidelong_daemon.engine import open_engine
    from sidelong_daemon.video.source import Source

    with (
        tempfile.TemporaryDirectory() as folder,
        open_engine(settings, throwaway_gallery=True) as engine,
    ):
        photo, clip = compose(Path(folder))
        list(enrolled(engine.enroller(), [Entry(ENROLLED_NAME, [photo])]))
        tell(f"Enrolled {ENROLLED_NAME}. She and a stranger now walk past a camera:")
        watch_sources(
            engine, [Source.at(str(clip))], [CLIP_SECONDS], LineSink(sys.stdout), annotate
        )
