"""The commands for photos."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sidelong_daemon.cli.options import Json, require_a_photo, settings_for
from sidelong_daemon.cli.output import complain, say, say_json, tracked
from sidelong_faces.errors import PictureError

if TYPE_CHECKING:
    from sidelong_gallery.stills import Identification


def identify(
    context: typer.Context,
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...")],
    *,
    as_json: Json = False,
) -> None:
    """Name the enrolled people in photos."""
    settings = settings_for(context)
    require_a_photo([Path(image) for image in images])

    from sidelong_daemon.engine import open_engine
    from sidelong_faces.photos import read_photo
    from sidelong_gallery.stills import identify_faces

    complete = True
    with open_engine(settings) as engine:
        matcher = engine.matcher()
        for image in tracked(images, "Identifying"):
            try:
                photo = read_photo(Path(image))
            except PictureError as error:
                complain(error)
                complete = False
                continue
            faces = [
                _described(face) for face in identify_faces(photo, engine.models.analyser, matcher)
            ]
            if as_json:
                say_json({"image": image, "faces": faces})
            else:
                say(f"{image}: {'; '.join(map(_in_words, faces)) or 'no face'}")
    if not complete:
        raise typer.Exit(1)


def verify(
    context: typer.Context,
    first: Annotated[Path, typer.Argument(metavar="A")],
    second: Annotated[Path, typer.Argument(metavar="B")],
    *,
    views: Annotated[
        Path | None, typer.Option(metavar="PICTURE", help="Save the views compared.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Say whether two photos show the same person."""
    settings = settings_for(context)
    for path in (first, second):
        require_a_photo([path])

    from sidelong_daemon.engine import open_engine
    from sidelong_faces.contact_sheet import save_contact_sheet
    from sidelong_gallery.stills import largest_face

    with open_engine(settings, throwaway_gallery=True) as engine:
        looks = [largest_face(path, engine.models.analyser) for path in (first, second)]
        verdict = engine.matcher().verify(looks[:1], looks[1:])
        comparison = verdict.comparison
        if views:
            save_contact_sheet(comparison, engine.models.studio, views)
    roles, turn = comparison.roles, comparison.turn
    source, driving = (first, second) if comparison.look_role == "source" else (second, first)
    record = {
        "same": verdict.same,
        "score": round(verdict.score, 2),
        "threshold": round(verdict.threshold, 2),
        "source": str(source),
        "driving": str(driving),
        "source_yaw_degrees": round(roles.source.pose.yaw_degrees, 1),
        "driving_yaw_degrees": round(roles.driving.pose.yaw_degrees, 1),
        "mirrored": roles.mirrored,
        "synthetic_views": 2 if turn else 0,
    }
    if as_json:
        say_json(record)
        return
    answer = "The same person" if verdict.same else "Not shown to be the same person"
    say(f"{answer}: score {verdict.score:.1f}, where {verdict.threshold:.1f} is needed")
    turned = f", {'mirrored and ' * turn.mirrored}turned to {turn.yaw_degrees:+}°" if turn else ""
    say(f"Source:  {source} (yaw {roles.source.pose.yaw_degrees:+z.0f}°{turned})")
    say(f"Driving: {driving} (yaw {roles.driving.pose.yaw_degrees:+z.0f}°)")


def _described(face: Identification) -> dict[str, Any]:
    from sidelong_daemon.announcer import placement

    named = face.named
    candidates = [each for each in face.match.candidates if not each.person.has_expired]
    return {
        **placement(face.sighting.detection.box, face.sighting.face.pose),
        "person": named.person.name if named else None,
        "person_id": named.person.id if named else None,
        "score": round(candidates[0].score, 3) if candidates else 0.0,
        "threshold": round(face.match.threshold, 3),
        "flaw": face.flaw,
        "candidates": [
            {
                "person": candidate.person.name,
                "person_id": candidate.person.id,
                "score": round(candidate.score, 3),
                "template": candidate.template,
                "template_id": candidate.template_id,
                "role": candidate.role,
            }
            for candidate in candidates
        ],
    }


def _in_words(face: dict[str, Any]) -> str:
    reason = f"the face is {face['flaw']}" if face["flaw"] else f"score {face['score']:.1f}"
    return f"{face['person'] or 'unknown'} ({reason}, yaw {face['yaw_degrees']:+z.0f}°)"
