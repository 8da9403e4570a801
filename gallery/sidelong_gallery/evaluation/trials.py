"""Runs protocols through the matcher that the daemon uses, and records each trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sidelong_faces.look import Look
from sidelong_faces.models import Models
from sidelong_faces.pose_tta import PoseTta
from sidelong_gallery.evaluation.dataset import Dataset, Pair
from sidelong_gallery.following import Follower
from sidelong_gallery.matching import Match, Matcher
from sidelong_gallery.records import Person
from sidelong_gallery.store import Store
from sidelong_gallery.templates import record_of
from sidelong_gallery.tuning import Tuning, install_tuning, load_tuning

Looks = Mapping[int, Look | None]
"""By the photo's place in the data set."""


@dataclass(frozen=True)
class Method:
    """All that turns looks into scores."""

    models: Models
    tta: PoseTta
    tuning: Tuning
    false_name_rate: float

    @classmethod
    def configured(cls, store: Store, models: Models, false_name_rate: float) -> Method:
        """What the daemon would use with this gallery."""
        return cls(models, PoseTta(models.studio), load_tuning(store, models), false_name_rate)

    def enrolled(self, looks: Mapping[str, Look]) -> tuple[Matcher, dict[str, Person]]:
        """A matcher on a gallery in memory that holds one look of each name."""
        store, recogniser = Store(None), self.models.analyser.recogniser.name
        install_tuning(store, recogniser, self.tuning)
        people = {
            name: store.add(name, record_of(look, name, name, self.models))
            for name, look in looks.items()
        }
        matcher = Matcher(Follower(store, self.models), self.tta, self.false_name_rate)
        for name, look in looks.items():  # Views that were rendered for another method serve again.
            matcher.looks_of(people[name])[0].views = look.views
        return matcher, people


class PairTrial(NamedTuple):
    """One comparison. A missing face scores 0, and so is taken for a mismatch."""

    person: str
    same: bool
    fold: int
    yaw_degrees: float
    score: float


class SearchTrial(NamedTuple):
    """One probe against one gallery, with its own person enrolled and then left out."""

    person: str
    gallery: int
    yaw_degrees: float = 0.0
    rank: int = 0
    """From 1; or 0 if the person is no candidate."""
    score: float = 0.0
    named_rightly: bool = False
    named_wrongly: bool = False
    score_as_stranger: float = 0.0
    named_as_stranger: bool = False


def pair_trials(
    dataset: Dataset, pairs: Sequence[Pair], looks: Looks, method: Method
) -> list[PairTrial]:
    """Score each pair as `sidelong verify` would."""
    matcher, _ = method.enrolled({})
    trials = []
    for pair in pairs:
        first, second = (
            [look for at in side if (look := looks[at])] for side in (pair.first, pair.second)
        )
        score = matcher.verify(first, second).score if first and second else 0.0
        yaw = max((abs(look.pose.yaw_degrees) for look in first + second), default=0.0)
        trials.append(
            PairTrial(dataset.photos[pair.first[0]].person, pair.same, pair.fold, yaw, score)
        )
    return trials


def search_trials(
    dataset: Dataset, gallery: int, probes: Sequence[int], looks: Looks, method: Method
) -> list[SearchTrial]:
    """Search for each probe as `sidelong identify` would."""
    members = {
        dataset.photos[at].person: look for at in dataset.galleries[gallery] if (look := looks[at])
    }
    matcher, people = method.enrolled(members)
    trials = []
    for place in probes:
        name, look = dataset.photos[place].person, looks[place]
        if look is None:
            trials.append(SearchTrial(name, gallery))
            continue
        match, own = matcher.match(look), people.get(name)
        ranks = {candidate.person: rank for rank, candidate in enumerate(match.candidates, 1)}
        as_stranger = matcher.match(look, ignoring=own) if own in ranks else match
        named = match.named.person if match.named else None
        trials.append(
            SearchTrial(
                person=name,
                gallery=gallery,
                yaw_degrees=abs(look.pose.yaw_degrees),
                rank=ranks.get(own, 0) if own else 0,
                score=_top_score(match),
                named_rightly=named is not None and named == own,
                named_wrongly=named is not None and named != own,
                score_as_stranger=_top_score(as_stranger),
                named_as_stranger=as_stranger.named is not None,
            )
        )
    return trials


def _top_score(match: Match) -> float:
    return match.candidates[0].score if match.candidates else 0.0
