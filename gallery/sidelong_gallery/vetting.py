"""Keeps out the photos that would later give someone a wrong name."""

from collections.abc import Sequence

from sidelong_faces.errors import PictureError
from sidelong_faces.look import Look
from sidelong_gallery.entries import Outcome
from sidelong_gallery.matching import Candidate, Matcher
from sidelong_gallery.portraits import Portrait
from sidelong_gallery.records import Person

SURELY_SAME, NO_LIKENESS = 4.0, 2.0
_TELLING_YAW_DEGREES = 45
_LOOK_ALIKE = 6.0
_MOST_REFERENCES = 32


def rival_of(look: Look, owner: Person | None, matcher: Matcher) -> Candidate | None:
    """Another enrolled person whom the face plainly resembles."""
    match = matcher.match(look, with_views=False)
    rival = next((c for c in match.candidates if c.person != owner), None)
    return rival if rival and rival.score >= max(match.threshold + 1, _LOOK_ALIKE) else None


class Vetter:
    """Compares new photos with the person's others, and with all whom the matchers know."""

    def __init__(self, matchers: Sequence[Matcher]) -> None:
        self._matchers = matchers
        self._likeness = matchers[0].likeness

    def same(self, look: Look, others: Sequence[Look]) -> bool:
        """Whether the face is surely that of one of `others`. Any thread may ask."""
        return self._likeness(look, others) >= SURELY_SAME

    def accepted(self, portraits: list[Portrait], outcome: Outcome) -> dict[Look, Portrait]:
        """The faces to enrol. Refusals and warnings go into `outcome`."""
        enrolled = (
            self._matchers[0].looks_of(outcome.person)[:_MOST_REFERENCES] if outcome.person else []
        )
        references = enrolled + [each.looks[0] for each in portraits if len(each.looks) == 1]
        accepted = {}
        for portrait in portraits:
            others = [look for look in references if look not in portrait.merits][:_MOST_REFERENCES]
            try:
                look = self._meant(portrait, others)
                self._check_owner(portrait, look, others, enrolled, outcome)
            except PictureError as error:
                outcome.refusals.append(str(error))
            else:
                accepted[look] = portrait
        return accepted

    def _meant(self, portrait: Portrait, others: list[Look]) -> Look:
        """The portrait's only face, or the only one that matches the person's other photos."""
        if len(portrait.looks) == 1:
            return portrait.looks[0]
        alike = [look for look in portrait.looks if self.same(look, others)]
        if len(alike) != 1:
            raise PictureError(
                f"{portrait.origin}: shows {len(portrait.looks)} faces; crop it to the one you "
                "mean, or add a photo of that person alone"
            )
        return alike[0]

    def _check_owner(
        self,
        portrait: Portrait,
        look: Look,
        others: list[Look],
        enrolled: list[Look],
        outcome: Outcome,
    ) -> None:
        """Refuse a photo that is plainly someone else's, and point out one that may be."""
        own_score, name = self._likeness(look, others), outcome.name
        rivals = (rival_of(look, outcome.person, matcher) for matcher in self._matchers)
        if rival := next(filter(None, rivals), None):
            resemblance = f"{portrait.origin}: looks like {rival.person.name!r} ({rival.template})"
            if others and own_score < SURELY_SAME:
                raise PictureError(f"{resemblance}, not like {name!r}; move it if it is misfiled")
            outcome.warnings.append(
                f"{resemblance}; if they are one person, "
                "neither is named until `sidelong people merge`"
            )
        # A true profile often matches no frontal photo.
        elif (
            is_frontal(look)
            and any(map(is_frontal, enrolled))
            and self._is_apart(look, others, enrolled)
        ):
            raise PictureError(
                f"{portrait.origin}: does not look like the {name!r} who is enrolled; "
                "move it if it is misfiled, or enrol a namesake with --new"
            )
        elif others and own_score < NO_LIKENESS:
            mismatch = f"{portrait.origin}: does not look like the other photos of {name!r}"
            # A lone other may be the odd one.
            agreed = (self.same(other, others[:index]) for index, other in enumerate(others))
            if is_frontal(look) and any(agreed):
                raise PictureError(f"{mismatch}; move it if it is misfiled")
            outcome.warnings.append(f"{mismatch}; check that it is not misfiled")

    def _is_apart(self, look: Look, others: list[Look], enrolled: list[Look]) -> bool:
        """Whether it resembles no enrolled photo, nor any new one that surely matches those."""
        linked = [other for other in others if other in enrolled or self.same(other, enrolled)]
        return self._likeness(look, linked) < NO_LIKENESS


def is_frontal(look: Look) -> bool:
    """Whether two such faces of one person can be expected to match."""
    return abs(look.pose.yaw_degrees) < _TELLING_YAW_DEGREES
