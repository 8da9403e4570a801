"""The command that enrols people."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidelong_daemon.cli.changes import changing
from sidelong_daemon.cli.options import (
    Consent,
    Expires,
    Json,
    require_a_photo,
    settings_for,
)
from sidelong_daemon.cli.output import complain, counted, progress_bars, say, say_json, tell
from sidelong_daemon.errors import SettingsError
from sidelong_gallery.entries import Entry, Outcome
from sidelong_gallery.errors import DataError
from sidelong_gallery.expiry import details_of
from sidelong_gallery.folders import files_under, read_people_folder
from sidelong_gallery.names import checked_name

if TYPE_CHECKING:
    from sidelong_daemon.settings import Settings
    from sidelong_gallery.enrolment import Enroller
    from sidelong_gallery.portraits import Footage


def enroll(  # noqa: PLR0913 - Each is an option.
    context: typer.Context,
    paths: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PATH]...", help="Photos, clips, folders, a roster or a camera's URL."
        ),
    ] = None,
    *,
    name: Annotated[str | None, typer.Option(help="Whose they are.")] = None,
    new: Annotated[
        bool, typer.Option("--new", help="Enrol another person, though the name is taken.")
    ] = False,
    camera: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Film them with this camera from the settings."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, max=120, help="How long a camera films.")] = 10,
    consent: Consent = None,
    expires: Expires = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and change nothing.")
    ] = False,
    prepare_views: Annotated[
        bool,
        typer.Option("--prepare-views", help="Render the views for Pose-TTA now, and store them."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Enrol photos, a clip or a camera. Without --name: a roster, or a folder of folders."""
    settings, details = settings_for(context), details_of(consent, expires)
    if name is not None:
        material = _material(paths or [], camera, seconds, settings)
        entries, complete = [Entry(checked_name(name), material, is_new=new)], True
    elif new or camera or not paths:
        raise SettingsError(
            "give a folder of people's folders or a roster, or say who it is with --name"
        )
    else:
        entries, complete = entries_in([Path(path) for path in paths])
    entries = [replace(entry, details=details | entry.details) for entry in entries]

    from sidelong_daemon.engine import open_engine

    with open_engine(settings) as engine, changing(settings, share=not dry_run):
        for outcome in enrolled(
            engine.enroller(prepare_views=prepare_views, dry_run=dry_run), entries
        ):
            complete &= not outcome.refusals
            if as_json:
                say_json(outcome.described())
            elif outcome.added or outcome.already_enrolled:
                verb = "would be added" if dry_run else "added"
                known = f", {outcome.already_enrolled} already enrolled" * bool(
                    outcome.already_enrolled
                )
                say(f"{outcome.name}: {counted(len(outcome.added), 'template')} {verb}{known}")
    if not complete:
        raise typer.Exit(1)


def entries_in(paths: list[Path]) -> tuple[list[Entry], bool]:
    """The people in rosters and in folders of folders, and whether every file is somebody's."""
    entries: list[Entry] = []
    strays: list[Path] = []
    for path in paths:
        if path.suffix.lower() in {".csv", ".tsv", ".txt"} and not path.is_dir():
            from sidelong_gallery.roster import read_roster

            entries += read_roster(path)
        elif path.suffix.lower() in {".xlsx", ".xls", ".ods", ".numbers"}:
            raise DataError(f'{path}: a roster must be saved as "CSV UTF-8"')
        elif path.is_file():
            raise DataError(
                f"{path}: say whose it is with --name, or give a folder of people's folders"
            )
        else:
            found = read_people_folder(path)
            if not found.files_by_name:
                raise DataError(
                    f"{path}: holds no folder for a person; for one person's photos, add --name"
                )
            entries += [Entry(name, files) for name, files in found.files_by_name.items()]
            strays += found.strays
    for stray in strays:
        complain(
            f"{stray}: lies in nobody's folder; move it into one that is named after the person"
        )
    return entries, not strays


def enrolled(enroller: Enroller, entries: list[Entry]) -> Iterator[Outcome]:
    """Enrol each person in turn, telling of refusals as they come."""
    with progress_bars() as progress:
        for outcome in progress.track(
            enroller.enrol(entries), len(entries), description="Enrolling"
        ):
            for refusal in outcome.refusals:
                complain(refusal)
            for warning in outcome.warnings:
                tell(f"warning: {warning}")
            yield outcome


def _material(
    paths: list[str], camera: str | None, seconds: float, settings: Settings
) -> list[Path | Footage]:
    from sidelong_daemon.cameras import configured_source
    from sidelong_daemon.footage import filmed
    from sidelong_daemon.video.source import Source
    from sidelong_gallery.portraits import is_clip

    sources = [*map(Source.at, paths), *([configured_source(camera, settings)] if camera else [])]
    material: list[Path | Footage] = []
    for source in sources:
        material += [filmed(source, seconds)] if source.live else files_under(Path(source.address))
    if not material:
        raise DataError(
            f"{paths[0]}: holds no photo" if paths else "give a photo, a clip or --camera"
        )
    photos = [item for item in material if isinstance(item, Path) and not is_clip(item)]
    if len(photos) == len(material):
        require_a_photo(photos)
    return material
