"""How often strangers' photos get a name, with galleries drawn from LFW."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np

from sidelong_daemon.cli.output import say_table
from sidelong_faces.look import Look
from sidelong_gallery.evaluation.dataset import Dataset
from sidelong_gallery.evaluation.metrics import binomial
from sidelong_gallery.evaluation.trials import Looks, Method
from sidelong_gallery.matching import Match

_SIZES, _RATES, _DRAWS = (10, 250, 2000), (0.01, 0.001), 3
_SAME_CELEBRITY_DEVIATIONS = 4.5
_RESPELT_LIKENESS = 0.8


def report(
    methods: Sequence[Method],
    lfw: Dataset,
    lfw_looks: Looks,
    cfp: Dataset,
    cfp_looks: Sequence[Looks],
) -> None:
    """Each draw enrols other people. LFW's strangers are one photo each of all who are left."""
    firsts = {lfw.photos[at].person: look for at, look in reversed(list(lfw_looks.items())) if look}
    in_both = _also_in_cfp(firsts, methods[0], cfp, cfp_looks[0])
    print(f"{len(in_both)} of LFW's {len(firsts)} people seem to be in CFP too; none is enrolled")
    random, rows = np.random.default_rng(0), []
    for size in _SIZES:
        matches: dict[str, list[Match]] = defaultdict(list)
        for _ in range(_DRAWS):
            chosen = set(
                random.choice(sorted(firsts.keys() - in_both), size, replace=False).tolist()
            )
            for half, method in enumerate(methods):
                matcher, _ = method.enrolled({name: firsts[name] for name in sorted(chosen)})
                profiles = [cfp_looks[half][at] for at in cfp.probes if cfp.photos[at].half == half]
                matches["CFP profiles"] += [matcher.match(look) for look in profiles if look]
                if half == 0:
                    found = {name: matcher.match(firsts[name]) for name in firsts.keys() - chosen}
                    matches["LFW"] += found.values()
                    matches["LFW, less namesakes"] += [
                        match
                        for name, match in found.items()
                        if not _is_respelt(name, match.candidates[0].person.name)
                    ]
        rows += [
            _row(strangers, size, rate, each)
            for strangers, each in matches.items()
            for rate in _RATES
        ]
    say_table(("Strangers", "Enrolled", "Budget %", "Named", "% (95% interval)"), sorted(rows))


def _row(
    strangers: str, size: int, rate: float, matches: list[Match]
) -> tuple[str, int, str, str, str]:
    named = sum(
        Match(match.candidates, math.log10(size / rate)).named is not None for match in matches
    )
    share = binomial(named, len(matches))
    interval = f"{share.value:.3f} ({share.low:.3f} to {share.high:.3f})"
    return strangers, size, f"{100 * rate:g}", f"{named} of {len(matches)}", interval


def _is_respelt(name: str, other: str) -> bool:
    """LFW lists some people twice, as Wang Nan and Nan Wang. This goes by the names alone."""
    first, second = (" ".join(sorted(re.split("[_-]", each.lower()))) for each in (name, other))
    return SequenceMatcher(None, first, second).ratio() >= _RESPELT_LIKENESS


def _also_in_cfp(people: dict[str, Look], method: Method, cfp: Dataset, looks: Looks) -> set[str]:
    """Model-labelled, by frontal photos alone, since CFP's folders are numbered, not named."""
    tuning, frontals = method.tuning, defaultdict(list)
    for at in (at for gallery in cfp.galleries for at in gallery):
        if look := looks[at]:
            frontals[cfp.photos[at].person].append(look)
    points = tuning.real_points(list(people.values()))
    likeness = [
        tuning.calibration.deviations(points, tuning.real_points(own)).mean(axis=1)
        for own in frontals.values()
    ]
    return {
        name
        for name, most in zip(people, np.max(likeness, axis=0), strict=True)
        if most > _SAME_CELEBRITY_DEVIATIONS
    }
