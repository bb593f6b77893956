"""Clicks that remember how long ago they happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, binary_matrix, coded

DAY = pd.Timedelta(days=1)


def present(times: pd.Series) -> pd.Timestamp:
    """When a log's trade ends. A few rows long after it must not make all the others old."""
    days = times.dt.normalize().value_counts().sort_index()
    gaps, later = pd.Series(days.index).diff(), days[::-1].cumsum()[::-1].to_numpy()
    stray = (gaps > max(7 * DAY, 10 * gaps.median())) & (later <= max(1, 0.03 * len(times)))
    return times[times < days.index[stray.to_numpy()].min()].max() if stray.any() else times.max()


@dataclass(frozen=True)
class TimedClicks(Clicks):
    ages: np.ndarray  # per stored entry: days from its latest click to the log's `present`

    @classmethod
    def from_table(cls, table: pd.DataFrame, items: pd.Index, by: str = "user_id") -> TimedClicks:
        rows, columns, users = coded(table, items, by)
        times = table["timestamp"][known := columns >= 0]
        ages = ((present(times) - times) / DAY).clip(lower=0).to_numpy()
        entries = (rows * len(items) + columns)[known]
        entries = entries[order := np.argsort(entries)]  # as the matrix stores them
        starts = np.flatnonzero(np.diff(entries, prepend=-1))
        rows, columns = np.divmod(entries[starts], len(items))
        matrix = binary_matrix(rows, columns, (len(users), len(items)))
        return cls(matrix, users, items, np.fmin.reduceat(ages[order], starts))

    def weighted(self, weights: np.ndarray) -> sparse.csr_array:
        """The matrix with one weight per entry in place of its ones."""
        layout = (self.matrix.indices, self.matrix.indptr)
        return sparse.csr_array((weights.astype(np.float32), *layout), shape=self.matrix.shape)
