"""What a gallery holds, as plain values."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple, TypedDict

ViewRow = tuple[bool, int, int, bytes | None]
"""Whether the source was mirrored, the yaw and pitch, and the embeddings."""


def stamp(moment: datetime) -> str:
    """A time as it is stored, in a form that sorts."""
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


class Details(TypedDict, total=False):
    """What can be set of a person."""

    name: str
    roster_id: str | None
    consent: str | None
    expires_at: str | None


class PersonDescription(TypedDict):
    """A person, as JSON gives them."""

    person: str
    person_id: str
    roster_id: str | None
    consent: str | None
    expires_at: str | None
    expired: bool
    enrolled_at: str


class TemplateDescription(TypedDict):
    """A template, as JSON gives it: without its biometric data."""

    template_id: str
    template: str
    merit: float
    yaw_degrees: float
    pitch_degrees: float
    roll_degrees: float


@dataclass(frozen=True)
class Person:
    """The id is for life, and the same on every box. A name need not be unique."""

    id: str
    number: int = field(compare=False)
    """Their row in this gallery."""
    name: str = field(compare=False)
    roster_id: str | None = field(compare=False)
    consent: str | None = field(compare=False)
    expires_at: str | None = field(compare=False)
    enrolled_at: str = field(compare=False)

    @property
    def has_expired(self) -> bool:
        """Whether they may no longer be named."""
        return self.expires_at is not None and self.expires_at <= stamp(datetime.now(UTC))

    def described(self) -> PersonDescription:
        """As JSON gives them."""
        return {
            "person": self.name,
            "person_id": self.id,
            "roster_id": self.roster_id,
            "consent": self.consent,
            "expires_at": self.expires_at,
            "expired": self.has_expired,
            "enrolled_at": self.enrolled_at,
        }


class Listing(NamedTuple):
    """A line of `sidelong people`."""

    person: Person
    templates: int


class TemplateRecord(NamedTuple):
    """All that is stored of one enrolled photo."""

    id: str
    label: str
    digest: str
    merit: float
    yaw_degrees: float
    pitch_degrees: float
    roll_degrees: float
    recogniser: str
    alignment: str
    landmarks: bytes
    embeddings: bytes
    jpeg: bytes

    def described(self) -> TemplateDescription:
        """As JSON gives it."""
        return {
            "template_id": self.id,
            "template": self.label,
            "merit": round(self.merit, 2),
            "yaw_degrees": round(self.yaw_degrees, 1),
            "pitch_degrees": round(self.pitch_degrees, 1),
            "roll_degrees": round(self.roll_degrees, 1),
        }


class LogEntry(NamedTuple):
    """One change to the gallery."""

    at: str
    actor: str
    person_id: str | None
    action: str


class Revision(NamedTuple):
    """Changes whenever the gallery does, and says how."""

    people: int
    erasures: int
    rewrites: int
