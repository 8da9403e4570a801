"""The commands that change and list who is enrolled."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sidelong_daemon.cli.options import Json, settings_for
from sidelong_daemon.cli.output import complain, counted, say, say_json, say_table, tell, tracked
from sidelong_gallery.errors import DataError, GalleryError
from sidelong_gallery.folders import files_under, read_people_folder
from sidelong_gallery.names import checked_name
from sidelong_gallery.store import Store

if TYPE_CHECKING:
    from collections.abc import Iterator

    from sidelong_gallery.enrolment import Enroller, Outcome

Roll = list[tuple[str, list[Path]]]
"""Each name with its files."""


def enroll(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, clips or folders.")
    ],
    *,
    name: Annotated[str | None, typer.Option(help="Whose they are.")] = None,
    prepare_views: Annotated[
        bool,
        typer.Option("--prepare-views", help="Render the views for Pose-TTA now, and store them."),
    ] = False,
    as_json: Json = False,
) -> None:
    """Enrol photos or a clip. Without --name, PATH holds a folder for each person."""
    settings = settings_for(context)
    if name is None:
        roll, complete = roll_of(paths)
    else:
        roll, complete = [(checked_name(name), _files_of_one_person(paths))], True

    from sidelong_daemon.engine import open_engine

    with open_engine(settings) as engine:
        for outcome in enrolled(engine.enroller(prepare_views=prepare_views), roll):
            complete &= not outcome.refusals
            _report(outcome, as_json=as_json)
    if not complete:
        raise typer.Exit(1)


def people(context: typer.Context, *, as_json: Json = False) -> None:
    """List who is enrolled."""
    with closing(Store(settings_for(context).gallery)) as store:
        rows = [(p.name, p.id, templates, at) for p, templates, at in store.people()]
    if as_json:
        for row in rows:
            say_json(
                dict(zip(("person", "person_id", "templates", "enrolled_at"), row, strict=True))
            )
    elif rows:
        say_table(("Name", "Id", "Templates", "Enrolled"), rows)
    else:
        tell("Nobody is enrolled. Start with `sidelong enroll PHOTO --name NAME`.")


def remove(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="A name, or an id from `sidelong people`.")
    ],
    *,
    as_json: Json = False,
) -> None:
    """Erase a person. A running daemon stops naming them within a second."""
    with closing(Store(settings_for(context).gallery)) as store:
        person = store.remove(name)
    if as_json:
        say_json({"person": person.name, "person_id": person.id})
    else:
        say(f"Erased {person.name}")


def reembed(context: typer.Context) -> None:
    """Move the gallery to the recogniser in the settings, from its stored crops."""
    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.templates import reembed_all

    with open_engine(settings_for(context)) as engine:
        recogniser = engine.models.analyser.recogniser
        count = reembed_all(engine.store, recogniser)
    say(f"Embedded {counted(count, 'template')} with {recogniser.name}")


def roll_of(roots: list[Path]) -> tuple[Roll, bool]:
    """The people in folders of folders, and whether every file belongs to one of them."""
    roll: Roll = []
    strays: list[Path] = []
    for root in roots:
        if root.is_file():
            raise DataError(
                f"{root}: say whose it is with --name, or give a folder of people's folders"
            )
        found = read_people_folder(root)
        if not found.files_by_name:
            raise DataError(
                f"{root}: holds no folder for a person; for one person's photos, add --name"
            )
        roll += found.files_by_name.items()
        strays += found.strays
    for stray in strays:
        complain(
            f"{stray}: lies in nobody's folder; move it into one that is named after the person"
        )
    return roll, not strays


def enrolled(enroller: "Enroller", roll: Roll) -> "Iterator[Outcome]":
    """Enrol each person in turn, telling of refusals as they come."""
    from sidelong_gallery.enrolment import Outcome

    for name, files in tracked(roll, "Enrolling"):
        try:
            checked_name(name)
        except GalleryError as error:
            outcome = Outcome(name, refusals=[str(error)])
        else:
            outcome = enroller.enrol(name, files)
        if not files:
            outcome.refusals.append(f"{name}: their folder holds no photo")
        for refusal in outcome.refusals:
            complain(refusal)
        for warning in outcome.warnings:
            tell(f"warning: {warning}")
        yield outcome


def _files_of_one_person(paths: list[Path]) -> list[Path]:
    files = [file for path in paths for file in files_under(path)]
    if not files:
        raise DataError(f"{paths[0]}: holds no photo")
    return files


def _report(outcome: "Outcome", *, as_json: bool) -> None:
    if as_json:
        say_json(
            {
                "person": outcome.name,
                "person_id": outcome.person.id if outcome.person else None,
                "added": outcome.added,
                "already_enrolled": outcome.already_enrolled,
                "refusals": outcome.refusals,
                "warnings": outcome.warnings,
            }
        )
    elif outcome.added or outcome.already_enrolled:
        known = f", {outcome.already_enrolled} already enrolled" if outcome.already_enrolled else ""
        say(f"{outcome.name}: {counted(len(outcome.added), 'template')} added{known}")
