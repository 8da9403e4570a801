"""The commands that list and change those who are enrolled."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from sidelong_daemon.cli.changes import changing
from sidelong_daemon.cli.options import Consent, Expires, Json, settings_for
from sidelong_daemon.cli.output import counted, say, say_json, say_records, say_table, tell, tracked
from sidelong_gallery.expiry import details_of
from sidelong_gallery.records import Details, Person
from sidelong_gallery.store import Store

Who = Annotated[str, typer.Argument(metavar="NAME", help="A name, an id or a roster id.")]


def people(
    context: typer.Context,
    *,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only names that hold this.")] = "",
    as_json: Json = False,
) -> None:
    """List who is enrolled, or look at and change them."""
    if context.invoked_subcommand:
        return
    with closing(Store(settings_for(context).gallery)) as store:
        listings = store.people(search)
    if as_json:
        say_records(person.described() | {"templates": count} for person, count in listings)
    elif listings:
        say_table(
            ("Name", "Id", "Roster id", "Templates", "Expires"),
            [(p.name, p.id, p.roster_id or "", count, _expiry(p)) for p, count in listings],
        )
    else:
        tell(
            "Nobody matches."
            if search
            else "Nobody is enrolled. Start with `sidelong enroll PHOTO --name NAME`."
        )


def show(context: typer.Context, name: Who, *, as_json: Json = False) -> None:
    """Show a person's details and templates."""
    with closing(Store(settings_for(context).gallery)) as store:
        person = store.get(name)
        records = store.templates_of(person.number)
    if as_json:
        say_json(person.described() | {"templates": [record.described() for record in records]})
        return
    details = {
        "Id": person.id,
        "Roster id": person.roster_id,
        "Consent": person.consent,
        "Expires": _expiry(person),
        "Enrolled": person.enrolled_at,
    }
    say_table(("Name", person.name), [(key, value) for key, value in details.items() if value])
    say("")
    say_table(
        ("Template", "Id", "Yaw", "Pitch", "Merit"),
        [
            (
                r.label,
                r.id,
                f"{r.yaw_degrees:+z.0f}°",
                f"{r.pitch_degrees:+z.0f}°",
                f"{r.merit:.2f}",
            )
            for r in records
        ],
    )


def rename(
    context: typer.Context,
    name: Who,
    new_name: Annotated[str, typer.Argument(metavar="NEW")],
    *,
    as_json: Json = False,
) -> None:
    """Change a person's name. Their id stays."""
    with changing(settings_for(context)) as store:
        person = store.edit(store.get(name), Details(name=new_name))
    _report(person, f"Renamed to {person.name}", as_json=as_json)


def edit(
    context: typer.Context,
    name: Who,
    *,
    consent: Consent = None,
    expires: Expires = None,
    as_json: Json = False,
) -> None:
    """Set a person's consent note or expiry."""
    with changing(settings_for(context)) as store:
        person = store.edit(store.get(name), details_of(consent, expires))
    summary = (
        f"{person.name}: consent {person.consent or 'not noted'}; "
        f"expires {_expiry(person) or 'never'}"
    )
    _report(person, summary, as_json=as_json)


def merge(
    context: typer.Context,
    name: Who,
    into: Annotated[str, typer.Argument(metavar="INTO", help="Whose name, id and details stay.")],
    *,
    as_json: Json = False,
) -> None:
    """Make one person of two entries."""
    with changing(settings_for(context)) as store:
        first, kept = store.get(name), store.get(into)
        store.merge(first, kept)
    _report(kept, f"Merged {first.name} into {kept.name}", as_json=as_json)


def audit(context: typer.Context, *, as_json: Json = False) -> None:
    """Find look-alikes, photos that seem misfiled, and people with only poor photos."""
    settings = settings_for(context)

    from sidelong_daemon.engine import open_engine
    from sidelong_gallery.review import review

    with open_engine(settings) as engine:
        concerns = list(review(engine.store, engine.matcher(), tracked))
    for concern in concerns:
        if as_json:
            say_json(
                {
                    "kind": concern.kind,
                    "person": concern.person.name,
                    "person_id": concern.person.id,
                    "template_id": concern.template_id,
                    "other_person_id": concern.other.id if concern.other else None,
                    "advice": concern.advice,
                }
            )
        else:
            say(f"{concern.kind}: {concern.person.name}: {concern.advice}")
    tell(f"{counted(len(concerns), 'thing')} to look at")


def export(
    context: typer.Context, name: Who, file: Annotated[Path, typer.Argument(metavar="OUT.zip")]
) -> None:
    """Write out all that is held on one person."""
    from sidelong_gallery import backup

    with closing(Store(settings_for(context).gallery)) as store:
        backup.export(store, person := store.get(name), file)
    say(f"Wrote the data of {person.name} to {file}")


def log(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None,
    *,
    as_json: Json = False,
) -> None:
    """List the changes to the gallery, or to one person."""
    with closing(Store(settings_for(context).gallery)) as store:
        entries = store.log(store.get(name) if name else None)
    if as_json:
        say_records(entry._asdict() for entry in entries)
    else:
        say_table(
            ("When", "By", "Person", "What"), [[cell or "" for cell in entry] for entry in entries]
        )


def remove(
    context: typer.Context,
    name: Who,
    *,
    template: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Erase only the template with this id or file name."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Erase a person. A running daemon stops naming them within a second."""
    with changing(settings_for(context)) as store:
        person = store.get(name)
        if template is None:
            erased = store.remove(person.id).name
        else:
            erased = f"{store.remove_template(person, template).label} of {person.name}"
    _report(person, f"Erased {erased}", as_json=as_json)


def _report(person: Person, summary: str, *, as_json: bool) -> None:
    if as_json:
        say_json(person.described())
    else:
        say(summary)


def _expiry(person: Person) -> str:
    return f"{person.expires_at} (expired)" if person.has_expired else person.expires_at or ""
