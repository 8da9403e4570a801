"""Enrols people: finds their faces on every core, vets them, and saves each person whole."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from sidelong_faces.errors import SidelongError
from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_gallery import portraits
from sidelong_gallery.entries import Entry, Outcome
from sidelong_gallery.errors import GalleryError
from sidelong_gallery.following import Follower
from sidelong_gallery.matching import Matcher
from sidelong_gallery.names import checked_details, checked_name
from sidelong_gallery.portraits import ClipReader, Footage, Portrait
from sidelong_gallery.records import Details, Person
from sidelong_gallery.store import Store
from sidelong_gallery.templates import record_of, view_rows
from sidelong_gallery.vetting import Vetter

_MOST_WORKERS = 4  # Each may hold a photo of 120 megapixels.
_FILES_AHEAD = 32

_Readings = list[Future[list[Portrait]]]


class Enroller:
    """Each person is written in one transaction, so an interruption leaves whole people.

    A `dry_run` reaches the same verdicts, and keeps what it would have added in memory.
    """

    def __init__(
        self,
        store: Store,
        models: Models,
        matcher: Matcher,
        read_clip: ClipReader | None = None,
        *,
        prepare_views: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._store = store
        self._models = models
        self._read_clip = read_clip
        self._studio = models.studio if prepare_views and not dry_run else None
        self._rehearsal = Store(None) if dry_run else None
        self._matchers = [matcher]
        if self._rehearsal:
            self._matchers.append(matcher.on(Follower(self._rehearsal, models)))
        self._vetter = Vetter(self._matchers)

    def enrol(self, entries: Iterable[Entry]) -> Iterator[Outcome]:
        """Add each entry's usable material. The rest is refused, with reasons."""
        workers = ThreadPoolExecutor(min(_MOST_WORKERS, len(os.sched_getaffinity(0))), "reader")
        ahead: deque[tuple[Entry, _Readings]] = deque()
        try:
            for entry in entries:
                ahead.append((entry, self._begin(entry, workers)))
                while (
                    len(ahead) > 1
                    and sum(1 + len(readings) for _, readings in ahead) > _FILES_AHEAD
                ):
                    yield self._finish(*ahead.popleft())
            while ahead:
                yield self._finish(*ahead.popleft())
        finally:
            workers.shutdown(cancel_futures=True)

    def _begin(self, entry: Entry, workers: ThreadPoolExecutor) -> _Readings:
        known: set[str] = set()
        with suppress(GalleryError):  # `_finish` meets it again, and reports it.
            known = self._store.digests(person) if (person := self._meant(entry)) else known
        return [
            workers.submit(self._read, item, known)
            for item in ([] if entry.refusal else entry.material)
        ]

    def _read(self, item: Path | Footage, known: set[str]) -> list[Portrait]:
        """Nothing, if the file has been enrolled before."""
        if isinstance(item, Path):
            digest = portraits.digest_of(item)
            if digest in known:
                return []
            if not (self._read_clip and portraits.is_clip(item)):
                return [portraits.from_photo(item, digest, self._models.analyser)]
            item = Footage(str(item), portraits.label_of(item), digest, self._read_clip(item))
        return portraits.from_footage(item, self._models.analyser, self._vetter.same)

    def _finish(self, entry: Entry, readings: _Readings) -> Outcome:
        outcome = Outcome(entry.name, refusals=[entry.refusal] if entry.refusal else [])
        try:
            details = checked_details(entry.details)
            outcome.name, outcome.person = checked_name(entry.name), self._meant(entry)
        except GalleryError as error:
            return Outcome(entry.name, refusals=[str(error)])
        found = _gathered(readings, outcome)
        for matcher in self._matchers:
            matcher.refresh()
        if outcome.person is None and details.get("roster_id"):
            outcome.person = self._unlisted_namesake(outcome.name, found)
        if outcome.person:
            outcome.name = outcome.name if details.get("roster_id") else outcome.person.name
            found = _without(self._store.digests(outcome.person), found, outcome)
        elif not entry.material and not entry.refusal:
            outcome.refusals.append(f"{outcome.name}: no photo of them was found; add one")
        accepted = self._vetter.accepted(found, outcome)
        outcome.added = [portrait.label for portrait in accepted.values()]
        if accepted or outcome.person:
            self._save(accepted, details | {"name": outcome.name}, outcome)
        return outcome

    def _meant(self, entry: Entry) -> Person | None:
        if roster_id := checked_details(entry.details).get("roster_id"):
            listed = self._store.having(roster_id=roster_id)
            if len(listed) > 1:
                raise GalleryError(f"several people have the roster id {roster_id!r}; merge them")
            return listed[0] if listed else None
        return None if entry.is_new else self._store.find(entry.name)

    def _unlisted_namesake(self, name: str, found: list[Portrait]) -> Person | None:
        """Someone with this name and face who was enrolled before there was a roster."""
        for person in self._store.having(name=name):
            known = [] if person.roster_id else self._matchers[0].looks_of(person)
            if any(self._vetter.same(look, known) for each in found for look in each.looks):
                return person
        return None

    def _save(self, accepted: dict[Look, Portrait], details: Details, outcome: Outcome) -> None:
        store, studio = self._rehearsal or self._store, self._studio
        if studio:
            studio.prepare(list(accepted))
        records = {
            look: record_of(look, each.label, each.digest, self._models, each.merits[look])
            for look, each in accepted.items()
        }
        with store.transaction():
            if self._rehearsal:
                person = store.create(details)
            else:
                person = (
                    store.edit(outcome.person, details) if outcome.person else store.create(details)
                )
                outcome.person = person
            for look, record in records.items():
                number = store.add_template(person.number, record)
                if studio:
                    store.add_views(number, studio.animator.name, view_rows(look))


def _gathered(readings: _Readings, outcome: Outcome) -> list[Portrait]:
    """The portraits of each different file."""
    found: dict[str, list[Portrait]] = {}
    for reading in readings:
        try:
            of_file = reading.result()
        except SidelongError as error:
            outcome.refusals.append(str(error))
            continue
        if not of_file or found.setdefault(of_file[0].digest, of_file) is not of_file:
            outcome.already_enrolled += 1
    return [portrait for of_file in found.values() for portrait in of_file]


def _without(known: set[str], found: list[Portrait], outcome: Outcome) -> list[Portrait]:
    outcome.already_enrolled += len(known & {portrait.digest for portrait in found})
    return [portrait for portrait in found if portrait.digest not in known]
