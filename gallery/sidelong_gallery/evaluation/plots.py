"""ROC, CMC and accuracy by yaw. Needs matplotlib."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sidelong_gallery.evaluation.metrics import Outcomes
from sidelong_gallery.evaluation.runner import Trials
from sidelong_gallery.matching import CANDIDATES

_YAW_STEP_DEGREES = 15
_FEWEST_TRIALS_PER_STEP = 10


def save_plots(results: Mapping[str, Trials], folder: Path) -> None:
    """Write `roc.png`, `cmc.png` and `yaw.png`, each if there is something to draw."""
    roc = _axes("Strangers accepted", "Matched pairs accepted (%)")
    roc.set_xscale("log")
    cmc = _axes("Rank", "Probes found (%)")
    cmc.set_xticks(range(1, CANDIDATES + 1))
    by_yaw = _axes("|Yaw| (degrees)", "Accuracy or rank-1 (%)")
    for method, trials in results.items():
        for protocol, pairs in trials.pairs.items():
            same, scores = (
                np.array([pair.same for pair in pairs]),
                np.array([pair.score for pair in pairs]),
            )
            thresholds = np.sort(scores[~same])[::-1]
            accepted = 1 - np.searchsorted(np.sort(scores[same]), thresholds, "right") / same.sum()
            shares = np.arange(1, len(thresholds) + 1) / len(thresholds)
            roc.plot(shares, 100 * accepted, label=f"{protocol}, {method}")
        if trials.searches:
            ranks = np.bincount([trial.rank for trial in trials.searches], minlength=CANDIDATES + 1)
            cmc.plot(
                range(1, CANDIDATES + 1), 100 * ranks[1:].cumsum() / ranks.sum(), "o-", label=method
            )
        for protocol, metrics in trials.outcomes().items():
            _plot_by_yaw(by_yaw, next(iter(metrics.values())), f"{protocol}, {method}")
    for name, axes in {"roc": roc, "cmc": cmc, "yaw": by_yaw}.items():
        if axes.lines and isinstance(axes.figure, Figure):
            axes.figure.legend(loc="outside right upper", fontsize="x-small")
            axes.figure.savefig(folder / f"{name}.png", dpi=120)


def _axes(across: str, up: str) -> Axes:
    axes = Figure((9, 5), layout="constrained").add_subplot(xlabel=across, ylabel=up)
    axes.grid(alpha=0.3)
    return axes


def _plot_by_yaw(axes: Axes, outcomes: Outcomes, label: str) -> None:
    steps = (outcomes.yaws_degrees // _YAW_STEP_DEGREES).astype(int)
    counts, hits = np.bincount(steps), np.bincount(steps, outcomes.hits)
    shown = np.flatnonzero(counts >= _FEWEST_TRIALS_PER_STEP)
    axes.plot(
        (shown + 0.5) * _YAW_STEP_DEGREES, 100 * hits[shown] / counts[shown], "o-", label=label
    )
