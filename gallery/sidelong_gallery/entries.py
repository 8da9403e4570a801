"""A request to enrol one person, and what became of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from sidelong_gallery.records import Details, Person

if TYPE_CHECKING:
    from sidelong_gallery.portraits import Footage


@dataclass(frozen=True)
class Entry:
    """With a `roster_id` among the details, that says who is meant. Otherwise the name does."""

    name: str
    """Or the id of someone who is enrolled."""
    material: Sequence[Path | Footage]
    details: Details = field(default_factory=Details)
    is_new: bool = False
    """Whether to enrol another person, even if the name is taken."""
    refusal: str | None = None
    """Why the material is not to be enrolled. The details still apply to someone who is."""


class OutcomeDescription(TypedDict):
    """An outcome, as JSON gives it."""

    person: str
    person_id: str | None
    added: list[str]
    already_enrolled: int
    refusals: list[str]
    warnings: list[str]


@dataclass
class Outcome:
    """What became of an entry."""

    name: str
    person: Person | None = None
    added: list[str] = field(default_factory=list)
    already_enrolled: int = 0
    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def described(self) -> OutcomeDescription:
        """As JSON gives it."""
        return {
            "person": self.name,
            "person_id": self.person.id if self.person else None,
            "added": self.added,
            "already_enrolled": self.already_enrolled,
            "refusals": self.refusals,
            "warnings": self.warnings,
        }
