"""Runs all of a data set's protocols, one half of its people at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sidelong_faces.progress import Progress, no_progress
from sidelong_gallery.evaluation.ablations import DEFAULT, ablations
from sidelong_gallery.evaluation.dataset import HALVES, Dataset, half_of
from sidelong_gallery.evaluation.metrics import Outcomes, pair_outcomes, search_outcomes
from sidelong_gallery.evaluation.trials import (
    Looks,
    Method,
    PairTrial,
    SearchTrial,
    pair_trials,
    search_trials,
)
from sidelong_gallery.fitting.calibration import FEWEST_PEOPLE
from sidelong_gallery.fitting.samples import Samples

SEARCH = "1:N"


@dataclass
class Trials:
    """All that one method did on a data set."""

    pairs: dict[str, list[PairTrial]] = field(default_factory=lambda: defaultdict(list))
    searches: list[SearchTrial] = field(default_factory=list)

    def outcomes(self) -> dict[str, dict[str, Outcomes]]:
        """By protocol, then by metric."""
        found = {protocol: pair_outcomes(trials) for protocol, trials in self.pairs.items()}
        return found | ({SEARCH: search_outcomes(self.searches)} if self.searches else {})


def evaluate(
    dataset: Dataset,
    halves: Sequence[tuple[Method, Looks]],
    progress: Progress = no_progress,
    *,
    with_ablations: bool = False,
) -> dict[str, Trials]:
    """The trials of each method.

    Each half of the people has its own method and looks, so that weights which were fitted on the
    data set can be scored on the half that they did not see.
    """
    results: dict[str, Trials] = defaultdict(Trials)
    for half, (default, looks) in zip(HALVES, halves, strict=True):
        methods = {DEFAULT: default}
        if with_ablations:
            others = [at for at, photo in enumerate(dataset.photos) if photo.half != half]
            unseen = samples_of(dataset, others, looks)
            methods |= ablations(default, unseen if unseen.people_count >= FEWEST_PEOPLE else None)
        probes = [at for at in dataset.probes if dataset.photos[at].half == half]
        for name in progress(list(methods), f"Scoring half {half + 1}"):
            for protocol, pairs in dataset.pair_protocols.items():
                own = [pair for pair in pairs if half_of(pair.fold) == half]
                results[name].pairs[protocol] += pair_trials(dataset, own, looks, methods[name])
            for gallery in range(len(dataset.galleries) if probes else 0):
                results[name].searches += search_trials(
                    dataset, gallery, probes, looks, methods[name]
                )
    return results


def samples_of(dataset: Dataset, places: Sequence[int], looks: Looks) -> Samples:
    """The photos at `places` in which a face was found, as material for fitting."""
    found = [(look, dataset.photos[at].person) for at in places if (look := looks[at])]
    return Samples.of(
        [look.embeddings for look, _ in found],
        [look.pose for look, _ in found],
        [name for _, name in found],
    )
