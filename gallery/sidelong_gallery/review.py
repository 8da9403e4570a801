"""Looks through a gallery for what could give a wrong name, or none."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from sidelong_faces.progress import Progress, no_progress
from sidelong_gallery.matching import Matcher
from sidelong_gallery.records import Person
from sidelong_gallery.store import Store
from sidelong_gallery.templates import look_of
from sidelong_gallery.vetting import NO_LIKENESS, SURELY_SAME, is_frontal, rival_of

_FAIR_MERIT = 0.2
_MOST_REFERENCES = 32


@dataclass(frozen=True)
class Concern:
    """Something for an operator to look at."""

    kind: Literal["look-alike", "misfiled", "poor"]
    person: Person
    advice: str
    template_id: str | None = None
    other: Person | None = None


def review(store: Store, matcher: Matcher, progress: Progress = no_progress) -> Iterator[Concern]:
    """Each pair of look-alikes is reported once, and not if a misfiled photo explains it."""
    alike: dict[frozenset[Person | None], Concern] = {}
    explained = set()
    for listing in progress(store.people(), "Auditing"):
        for concern in _concerns(listing.person, store, matcher):
            pair = frozenset((concern.person, concern.other))
            if concern.kind == "look-alike":
                alike.setdefault(pair, concern)
            else:
                explained.add(pair)
                yield concern
    yield from (concern for pair, concern in alike.items() if pair not in explained)


def _concerns(person: Person, store: Store, matcher: Matcher) -> Iterator[Concern]:
    records = store.templates_of(person.number)
    looks = [look_of(record) for record in records]
    if all(record.merit < _FAIR_MERIT for record in records):
        yield Concern(
            "poor", person, "has only small, turned or unclear photos; add a sharp, frontal one"
        )
    rivals = {look: rival_of(look, person, matcher) for look in looks}
    for record, (look, rival) in zip(records, rivals.items(), strict=True):
        # A photo that is someone else's must not cast doubt on the person's true ones.
        others = [other for other in looks if other is not look and (rival or not rivals[other])]
        own_score = matcher.likeness(look, others[:_MOST_REFERENCES])
        if rival:
            resemblance = f"{record.label} looks like {rival.person.name!r} ({rival.template})"
            if others and own_score < SURELY_SAME:
                advice = f"{resemblance}, not like their other photos; remove it if it is misfiled"
                yield Concern("misfiled", person, advice, record.id, rival.person)
            else:
                advice = f"{resemblance}; merge them if they are one person"
                yield Concern("look-alike", person, advice, record.id, rival.person)
        elif own_score < NO_LIKENESS and is_frontal(look) and any(map(is_frontal, others)):
            advice = f"{record.label} is unlike their other photos; remove it if it is misfiled"
            yield Concern("misfiled", person, advice, record.id)
