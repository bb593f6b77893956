"""A finished sweep: the point that validation chooses, the table and the chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from stylerec.book import plots
from stylerec.chapters.points import Outcome, Point
from stylerec.chapters.results import LOWER_WINS, Results
from stylerec.evaluation.intervals import Estimate

COLUMNS = ["dataset", "model", "metric", "validation", "chosen", "test", "low", "high", "error"]
MOST_PANELS = 12


def label(names: Sequence[str], point: Point) -> str:
    return ", ".join(f"{name} {value}" for name, value in zip(names, point, strict=True))


@dataclass
class Sweep:
    names: Sequence[str]
    outcomes: Mapping[Point, Outcome]
    metric: str

    @cached_property
    def scores(self) -> pd.DataFrame:
        """Points × models, on validation. A failed point has a row of blanks."""
        return pd.DataFrame([outcome.scores for outcome in self.outcomes.values()])

    @property
    def gains(self) -> pd.DataFrame:
        """The same, with higher for better."""
        return -self.scores if self.metric in LOWER_WINS else self.scores

    @cached_property
    def moved(self) -> list[str]:
        """The models that the sweep makes a difference to; or all of them, if there is none."""
        scores = self.scores.dropna(how="all")
        moves = (scores.max() - scores.min() > 1e-6 * scores.abs().max()) | scores.isna().any()
        return list(scores.columns[moves | (not moves.any())])

    @cached_property
    def best(self) -> tuple[Point, str] | None:
        """Of the models that moved. The first wins a tie. Scores on different cases have no order."""
        if len({outcome.cases for outcome in self.outcomes.values() if not outcome.error}) > 1:
            return None
        row, model = self.gains[self.moved].stack().idxmax()
        return list(self.outcomes)[row], model

    def on_test(self, results: Results, point: Point, model: str) -> Estimate:
        return results.get(self.outcomes[point].dataset, model, self.metric)

    def table(self, results: Results | None) -> pd.DataFrame:
        """A row for each point and model. `results` are those of the chosen point."""
        rows = []
        for point, its in self.outcomes.items():
            is_chosen = self.best is not None and point == self.best[0]
            for model, score in its.scores.items() or [("", np.nan)]:
                test = (
                    self.on_test(results, point, model) if results and is_chosen else [np.nan] * 3
                )
                found = (its.dataset, model, self.metric, score, is_chosen, *test, its.error)
                rows.append((*map(str, point), *found))  # as text, which is never rounded
        return pd.DataFrame(rows, columns=[*self.names, *COLUMNS])

    def chart(self) -> Figure:
        """The first name runs along each panel. The others make the panels, and the best are kept."""
        plots.use_theme()
        points, panels = list(self.outcomes), dict[Point, list[int]]()
        for row, point in enumerate(points):
            panels.setdefault(point[1:], []).append(row)
        best = self.gains[self.moved].max(axis=1).fillna(-np.inf)
        kept = sorted(panels, key=lambda rest: -best[panels[rest]].max())[:MOST_PANELS]
        across, down = min(3, len(kept)), (len(kept) + 2) // 3
        figure = Figure((plots.WIDTH + 1.5, 1 + 2.5 * down))
        axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
        steady = self.gains.drop(columns=self.moved).max()
        for panel, rest in zip(axes, [rest for rest in panels if rest in kept], strict=False):
            rows = panels[rest]
            for model, marker in zip(self.moved, cycle("os^Dv<>")):
                panel.plot(self.scores[model][rows].to_numpy(), marker=marker, label=model)
            if len(steady):
                name, look = steady.idxmax(), {"color": plots.GREY, "linestyle": "--"}
                panel.axhline(
                    self.scores[name].max(), label=f"{name}, the best\nof the others", **look
                )
            panel.set_xticks(range(len(rows)), [str(points[row][0]) for row in rows])
            panel.set(xlabel=self.names[0], title=label(self.names[1:], rest))
        for panel in axes[len(kept) :]:
            panel.remove()
        figure.supylabel(f"validation {self.metric}", size=10)
        figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
        return figure
