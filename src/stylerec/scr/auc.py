"""Judges a style predictor on made-up users whose items' labels it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from stylerec.evaluation.intervals import Estimate, bootstrap
from stylerec.scr.content import labelled_samples


class Predictor(Protocol):
    def predict(self, content: np.ndarray) -> np.ndarray:
        """From averaged item vectors to a score per style."""


def auc(has_style: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Per column, the chance that a yes outscores a no. NaN for a column that lacks either."""
    yes = has_style.sum(axis=0)
    wins = (rankdata(scores, axis=0).astype(float) * has_style).sum(axis=0) - yes * (yes + 1) / 2
    duels = yes * (len(scores) - yes)
    return wins / np.where(duels > 0, duels, np.nan)


@dataclass(frozen=True)
class Exam:
    """Users to make the five-item profiles from, and the held-out labels to mark them by."""

    histories: sparse.csr_array
    labels: np.ndarray

    def by_style(self, runs: Sequence[Predictor], vectors: np.ndarray) -> np.ndarray:
        """Each style's AUC, averaged over the runs."""
        inputs, shares = labelled_samples(self.histories, vectors, self.labels, seed=0)
        return np.mean([auc(shares > 0, run.predict(inputs)) for run in runs], axis=0)

    def mean(
        self,
        runs: Sequence[Predictor],
        vectors: np.ndarray,
        minus: tuple[Sequence[Predictor], np.ndarray] | None = None,
    ) -> Estimate:
        """The mean AUC over styles, or its paired difference from other runs and their vectors.

        Made-up users share items, so they are not independent cases. The bootstrap redraws the
        items instead, and makes up the users afresh each time.
        """

        def statistic(items: np.ndarray) -> float:
            drawn = Exam(self.histories[:, items], self.labels[items])
            rival = 0 if minus is None else drawn.by_style(minus[0], minus[1][items])
            return float(np.nanmean(drawn.by_style(runs, vectors[items]) - rival))

        labelled = np.flatnonzero(self.labels.any(axis=1))
        return bootstrap(statistic, labelled, resamples=200, centre=True)
