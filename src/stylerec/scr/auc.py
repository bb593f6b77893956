"""Judges a style predictor on made-up users whose items' labels it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from stylerec.evaluation.intervals import redraw
from stylerec.evaluation.ranking import auc
from stylerec.scr.content import has_style, propagate_labels, with_five


class Predictor(Protocol):
    def predict(self, content: np.ndarray) -> np.ndarray:
        """From averaged item vectors to a score per style."""


@dataclass(frozen=True)
class StyleAUC:
    """Users to make three five-item profiles each from, and the held-out labels to mark them by."""

    histories: sparse.csr_array
    labels: np.ndarray
    strict: bool = False  # as in `has_style`

    def by_style(self, runs: Sequence[Predictor], vectors: np.ndarray) -> np.ndarray:
        """Each style's AUC, averaged over the runs."""
        items = np.flatnonzero(self.labels.any(axis=1))
        histories = with_five(self.histories[:, items], self.labels[items])
        draws = [
            propagate_labels(histories, vectors[items], self.labels[items], n) for n in range(3)
        ]
        inputs, shares = map(np.vstack, zip(*draws, strict=True))
        truth = has_style(shares, self.strict)
        return np.mean([auc(truth, run.predict(inputs)) for run in runs], axis=0)

    def redrawn(self, runs: Sequence[Predictor], vectors: np.ndarray) -> np.ndarray:
        """The mean AUC over styles, as it is and then in each draw of a bootstrap.

        Made-up users share items, so they are not independent cases. The bootstrap redraws the
        items instead, and makes up the users afresh each time.
        """

        def statistic(items: np.ndarray) -> float:
            drawn = StyleAUC(self.histories[:, items], self.labels[items], self.strict)
            return float(np.nanmean(drawn.by_style(runs, vectors[items])))

        return redraw(statistic, np.flatnonzero(self.labels.any(axis=1)), resamples=200)
