"""An evaluation's results as rows, for tables and JSON."""

from collections.abc import Mapping
from dataclasses import dataclass

from sidelong_gallery.evaluation.ablations import DEFAULT
from sidelong_gallery.evaluation.metrics import Estimate
from sidelong_gallery.evaluation.runner import Trials


@dataclass(frozen=True)
class Row:
    """One figure, in percent."""

    dataset: str
    protocol: str
    metric: str
    method: str
    trials: int
    percent: Estimate
    change: Estimate | None
    """For an ablation, the paired difference from the configured method."""

    def cells(self) -> list[str]:
        """As text, under `HEADINGS`."""
        rate, change = self.percent, self.change
        return [
            *(self.protocol, self.metric, self.method),
            f"{rate.value:.2f} ({rate.low:.2f} to {rate.high:.2f})",
            f"{change.value:+.2f} ({change.low:+.2f} to {change.high:+.2f})" if change else "",
        ]


HEADINGS = ("Protocol", "Metric", "Method", "% (95% interval)", "Change")


def rows_of(dataset: str, results: Mapping[str, Trials]) -> list[Row]:
    """By protocol, then metric, then method."""
    outcomes = {method: trials.outcomes() for method, trials in results.items()}
    rows = []
    for protocol, metrics in outcomes[DEFAULT].items():
        for metric, default in metrics.items():
            for method, of_method in outcomes.items():
                found = of_method[protocol][metric]
                change = None if method == DEFAULT else found.gain_over(default)
                rows.append(
                    Row(dataset, protocol, metric, method, len(found.hits), found.rate(), change)
                )
    return rows
