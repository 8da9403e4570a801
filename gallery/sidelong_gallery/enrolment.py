"""Enrols people, and keeps out the photos that would later give someone a wrong name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sidelong_faces.errors import PictureError, SidelongError
from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_gallery import portraits
from sidelong_gallery.matching import Matcher
from sidelong_gallery.names import checked_name
from sidelong_gallery.portraits import ClipReader, Portrait
from sidelong_gallery.store import Person, Store
from sidelong_gallery.templates import record_of, view_rows

_LOOK_ALIKE, _SURELY_SAME, _NO_LIKENESS = 6.0, 4.0, 2.0
_TELLING_YAW_DEGREES = 45
_MOST_REFERENCES = 32


@dataclass
class Outcome:
    """What became of one person's files."""

    name: str
    person: Person | None = None
    added: list[str] = field(default_factory=list)
    already_enrolled: int = 0
    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


class Enroller:
    """Each person is written in one transaction, so an interruption leaves whole people."""

    def __init__(
        self,
        store: Store,
        models: Models,
        matcher: Matcher,
        read_clip: ClipReader | None = None,
        *,
        prepare_views: bool = False,
    ) -> None:
        self._store = store
        self._models = models
        self._matcher = matcher
        self._read_clip = read_clip
        self._studio = models.studio if prepare_views else None

    def enrol(self, name: str, files: Sequence[Path]) -> Outcome:
        """Add the usable files to the person of this name. The rest are refused, with reasons."""
        outcome = Outcome(checked_name(name), self._store.find(name))
        self._matcher.refresh()
        enrolled = (
            self._matcher.looks_of(outcome.person)[:_MOST_REFERENCES] if outcome.person else []
        )
        found = self._portraits(files, outcome)
        references = enrolled + [
            portrait.looks[0] for portrait in found if len(portrait.looks) == 1
        ]
        accepted = []
        for portrait in found:
            others = [look for look in references if look not in portrait.looks][:_MOST_REFERENCES]
            try:
                look = self._meant(portrait, others)
                self._check_owner(portrait, look, others, outcome)
            except PictureError as error:
                outcome.refusals.append(str(error))
            else:
                accepted.append((portrait, look))
        if accepted:
            self._save(accepted, outcome)
        return outcome

    def _portraits(self, files: Sequence[Path], outcome: Outcome) -> list[Portrait]:
        seen = self._store.digests(outcome.person) if outcome.person else set()
        analyser, found = self._models.analyser, []
        for path in files:
            try:
                digest = portraits.digest_of(path)
                if digest in seen:
                    outcome.already_enrolled += 1
                elif self._read_clip and portraits.is_clip(path):
                    found += portraits.from_clip(
                        path, digest, analyser, self._read_clip, self._same
                    )
                else:
                    found.append(portraits.from_photo(path, digest, analyser))
                seen.add(digest)
            except SidelongError as error:
                outcome.refusals.append(str(error))
        return found

    def _same(self, look: Look, others: list[Look]) -> bool:
        return self._matcher.likeness(look, others) >= _SURELY_SAME

    def _meant(self, portrait: Portrait, others: list[Look]) -> Look:
        """The portrait's only face, or the only one that matches the person's other photos."""
        if len(portrait.looks) == 1:
            return portrait.looks[0]
        alike = [look for look in portrait.looks if self._same(look, others)]
        if len(alike) != 1:
            raise PictureError(
                f"{portrait.path}: shows {len(portrait.looks)} faces; crop it to the one you mean, "
                "or add a photo of that person alone"
            )
        return alike[0]

    def _check_owner(
        self, portrait: Portrait, look: Look, others: list[Look], outcome: Outcome
    ) -> None:
        """Refuse a photo that is plainly someone else's, and point out one that may be."""
        own_score = self._matcher.likeness(look, others)
        match = self._matcher.match(look, with_views=False)
        rival = next((c for c in match.candidates if c.person != outcome.person), None)
        if rival and rival.score >= max(match.threshold + 1, _LOOK_ALIKE):
            resemblance = f"{portrait.path}: looks like {rival.person.name!r} ({rival.template})"
            if others and own_score < _SURELY_SAME:
                raise PictureError(f"{resemblance}, not like {outcome.name!r}; is it misfiled?")
            outcome.warnings.append(f"{resemblance}; if they are one person, neither will be named")
        elif others and own_score < _NO_LIKENESS:
            mismatch = f"{portrait.path}: does not look like the other photos of {outcome.name!r}"
            # A true profile often matches no frontal photo, and a lone other may be the odd one.
            agreed = (self._same(other, others[:index]) for index, other in enumerate(others))
            if abs(look.pose.yaw_degrees) < _TELLING_YAW_DEGREES and any(agreed):
                raise PictureError(f"{mismatch}; is it misfiled?")
            outcome.warnings.append(f"{mismatch}; check that it is not misfiled")

    def _save(self, accepted: list[tuple[Portrait, Look]], outcome: Outcome) -> None:
        models, studio = self._models, self._studio
        if studio:
            studio.prepare([look for _, look in accepted])
        with self._store.transaction():
            for portrait, look in accepted:
                record = record_of(
                    look,
                    portrait.label,
                    portrait.digest,
                    models.analyser.recogniser.name,
                    models.alignment,
                )
                outcome.person, template_id = self._store.add(outcome.name, record)
                if template_id is None:  # Another process was first.
                    outcome.already_enrolled += 1
                    continue
                outcome.added.append(portrait.label)
                if studio:
                    self._store.add_views(template_id, studio.animator.name, view_rows(look))
