"""Clicks that remember how long ago they happened."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks


@dataclass(frozen=True)
class TimedClicks(Clicks):
    ages: np.ndarray  # per stored entry: days from its latest click to the table's last click

    @classmethod
    def from_table(cls, table: pd.DataFrame, items: pd.Index, by: str = "user_id") -> TimedClicks:
        clicks = Clicks.from_table(table, items, by)
        table = table[table["item_id"].isin(items)]
        ages = (table["timestamp"].max() - table["timestamp"]) / pd.Timedelta(days=1)
        entry = [clicks.users.get_indexer(table[by]), items.get_indexer(table["item_id"])]
        return cls(clicks.matrix, clicks.users, items, ages.groupby(entry).min().to_numpy())

    def weighted(self, weights: np.ndarray) -> sparse.csr_array:
        """The matrix with one weight per entry in place of its ones."""
        layout = (self.matrix.indices, self.matrix.indptr)
        return sparse.csr_array((weights.astype(np.float32), *layout), shape=self.matrix.shape)
