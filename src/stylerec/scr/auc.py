"""Judges a style predictor on made-up users whose items' labels it never saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse

from stylerec.cache import cached
from stylerec.evaluation.intervals import Estimate, redraw, summarise
from stylerec.evaluation.ranking import auc
from stylerec.scr.content import SAMPLE_SIZE, labelled_samples

ENOUGH_USERS = 50  # where fewer have five labelled items, users with less are examined too


class Predictor(Protocol):
    def predict(self, content: np.ndarray) -> np.ndarray:
        """From averaged item vectors to a score per style."""


@dataclass(frozen=True)
class Exam:
    """Users to make three five-item profiles each from, and the held-out labels to mark them by."""

    histories: sparse.csr_array
    labels: np.ndarray

    def by_style(self, runs: Sequence[Predictor], vectors: np.ndarray) -> np.ndarray:
        """Each style's AUC, averaged over the runs."""
        items = np.flatnonzero(self.labels.any(axis=1))
        histories = self.histories[:, items]
        has_five = np.diff(histories.indptr) >= SAMPLE_SIZE
        if has_five.sum() >= ENOUGH_USERS:
            histories = histories[has_five]
        draws = [
            labelled_samples(histories, vectors[items], self.labels[items], n) for n in range(3)
        ]
        inputs, shares = map(np.vstack, zip(*draws, strict=True))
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

        rival = 0 if minus is None else cached(self._redrawn, *minus)
        return summarise(cached(self._redrawn, runs, vectors) - rival, centre=True)

    def _redrawn(self, runs: Sequence[Predictor], vectors: np.ndarray) -> np.ndarray:
        def statistic(items: np.ndarray) -> float:
            drawn = Exam(self.histories[:, items], self.labels[items])
            return float(np.nanmean(drawn.by_style(runs, vectors[items])))

        return redraw(statistic, np.flatnonzero(self.labels.any(axis=1)), resamples=200)
