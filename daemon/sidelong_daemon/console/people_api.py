"""The routes that list, enrol, change and erase people. They call what the command line calls."""

import io
import re
import shutil
import tempfile
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Query, Response, UploadFile
from pydantic import BaseModel

from sidelong_daemon.console.backstage import Backstage, inline, jpeg_of
from sidelong_faces.pose import HeadPose
from sidelong_gallery.backup import export
from sidelong_gallery.enrolment import Enroller
from sidelong_gallery.entries import Entry, OutcomeDescription
from sidelong_gallery.expiry import details_of
from sidelong_gallery.records import Person, PersonDescription, TemplateDescription, TemplateRecord
from sidelong_gallery.roster import write_roster
from sidelong_gallery.store import Store
from sidelong_gallery.templates import look_of

PAGE = 48
MAX_PHOTOS = 50
_SHOWN_YAWS = (-75, -45, -30, 30, 45, 75)
_LONGEST_FILE_NAME = 60


@dataclass(frozen=True)
class PeoplePage:
    """Some of the people, by name."""

    people: list[PersonDescription]
    has_more: bool


@dataclass(frozen=True)
class PersonPage:
    """One person, and their templates."""

    details: PersonDescription
    templates: list[TemplateDescription]


@dataclass(frozen=True)
class View:
    """A synthetic view of Pose-TTA, as a data URL."""

    yaw_degrees: int
    picture: str


class Changes(BaseModel, extra="forbid"):
    """What is left out stays. `expires` is the last day, or blank for never."""

    name: str | None = None
    consent: str | None = None
    expires: str | None = None


def listing_api(backstage: Backstage) -> APIRouter:
    """The routes that only read."""
    router = APIRouter(prefix="/api", tags=["people"])

    @router.get("/people")
    def people(search: str = "", skipped: Annotated[int, Query(ge=0, le=10**9)] = 0) -> PeoplePage:
        """A page of those whose name holds `search`, or whose roster id it is."""
        with backstage.engine() as engine:
            found = engine.store.people(search, PAGE + 1, skipped)
        return PeoplePage([person.described() for person, _ in found[:PAGE]], len(found) > PAGE)

    @router.get("/people.csv", response_class=Response)
    def spreadsheet() -> Response:
        """Everyone's details."""
        with backstage.engine() as engine:
            write_roster(engine.store.people(), text := io.StringIO())
        return _download(text.getvalue().encode("utf-8-sig"), "text/csv", "people.csv")

    @router.get("/people/{person_id}")
    def person(person_id: str) -> PersonPage:
        """One person."""
        with backstage.engine() as engine:
            found = _person(engine.store, person_id)
            return PersonPage(
                found.described(), [r.described() for r in engine.store.templates_of(found.number)]
            )

    @router.get("/people/{person_id}/export", response_class=Response)
    def all_data(person_id: str) -> Response:
        """A ZIP file of all that is held on them."""
        with backstage.engine() as engine, tempfile.TemporaryDirectory() as scratch:
            export(engine.store, _person(engine.store, person_id), path := Path(scratch, "zip"))
            return _download(path.read_bytes(), "application/zip", f"{person_id}.zip")

    @router.get("/people/{person_id}/photo", response_class=Response)
    def photo(person_id: str, template_id: str | None = None) -> Response:
        """The stored crop of a template, or of their best."""
        with backstage.engine() as engine:
            return Response(
                _template(engine.store, person_id, template_id).jpeg, media_type="image/jpeg"
            )

    @router.get("/people/{person_id}/views")
    def views(person_id: str, template_id: str | None = None) -> list[View]:
        """What Pose-TTA makes of a template, for faces that are turned further than it is."""
        with backstage.engine() as engine, backstage.heavy_work:
            look, studio = (
                look_of(_template(engine.store, person_id, template_id)),
                engine.models.studio,
            )
            if studio is None:
                return []
            turns = studio.turns_for(look, [HeadPose(yaw) for yaw in _SHOWN_YAWS])
            crops = studio.pictures([(look, turn) for turn in turns])
        return [
            View(turn.yaw_degrees, inline(jpeg_of(crop)))
            for turn, crop in zip(turns, crops, strict=True)
            if crop is not None
        ]

    return router


def changing_api(backstage: Backstage) -> APIRouter:
    """The routes that write. The daemon carries each change to every other copy."""
    router = APIRouter(prefix="/api/people", tags=["people"])

    @router.post("")
    def enrol(
        photos: list[UploadFile],
        name: Annotated[str, Form(description="Or the id of someone who is enrolled.")],
        consent: Annotated[str | None, Form()] = None,
        expires: Annotated[str | None, Form()] = None,
        *,
        is_new: Annotated[
            bool, Form(description="Another person, though the name is taken.")
        ] = False,
    ) -> OutcomeDescription:
        """Enrols the usable photos, and gives a reason for each of the rest."""
        if len(photos) > MAX_PHOTOS:
            raise HTTPException(
                HTTPStatus.BAD_REQUEST, f"send at most {MAX_PHOTOS} photos at a time"
            )
        with (
            backstage.engine() as engine,
            backstage.heavy_work,
            tempfile.TemporaryDirectory() as scratch,
        ):
            files = [
                _saved(upload, Path(scratch, str(place))) for place, upload in enumerate(photos)
            ]
            entry = Entry(name, files, details_of(consent, expires), is_new=is_new)
            [outcome] = Enroller(engine.store, engine.models, engine.matcher()).enrol([entry])
        for messages in (outcome.refusals, outcome.warnings):
            messages[:] = [
                re.sub(rf"^{re.escape(scratch)}/\d+/", "", message) for message in messages
            ]
        return outcome.described()

    @router.patch("/{person_id}")
    def edit(person_id: str, changes: Changes) -> PersonDescription:
        """Changes their name, consent note or expiry."""
        details = details_of(changes.consent, changes.expires)
        if changes.name is not None:
            details["name"] = changes.name
        with backstage.engine() as engine:
            return engine.store.edit(_person(engine.store, person_id), details).described()

    @router.delete("/{person_id}", status_code=HTTPStatus.NO_CONTENT)
    def erase(person_id: str) -> None:
        """Erases them, for good."""
        with backstage.engine() as engine:
            engine.store.remove(_person(engine.store, person_id).id)

    @router.delete("/{person_id}/templates/{template_id}", status_code=HTTPStatus.NO_CONTENT)
    def erase_template(person_id: str, template_id: str) -> None:
        """Erases one template, unless it is their last."""
        with backstage.engine() as engine:
            engine.store.remove_template(_person(engine.store, person_id), template_id)

    return router


def _person(store: Store, person_id: str) -> Person:
    for person in store.having(id=person_id):
        return person
    raise HTTPException(HTTPStatus.NOT_FOUND, "nobody has that id; they may have been erased")


def _template(store: Store, person_id: str, template_id: str | None) -> TemplateRecord:
    records = store.templates_of(_person(store, person_id).number)
    if meant := [record for record in records if template_id in {None, record.id}]:
        return max(meant, key=lambda record: record.merit)
    raise HTTPException(HTTPStatus.NOT_FOUND, "they have no such template")


def _saved(upload: UploadFile, folder: Path) -> Path:
    """Under as much of its own name as is safe, since that becomes the template's label."""
    name = (
        re.split(r"[/\\\0]", upload.filename or "")[-1][-_LONGEST_FILE_NAME:].lstrip(".") or "photo"
    )
    folder.mkdir()
    with (folder / name).open("wb") as file:
        shutil.copyfileobj(upload.file, file)
    return folder / name


def _download(content: bytes, kind: str, name: str) -> Response:
    return Response(
        content, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}"'}
    )
