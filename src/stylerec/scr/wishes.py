"""Lists for a stated occasion, by counting past rentals."""

import numpy as np
import pandas as pd


def recent_counts(
    rentals: pd.DataFrame, items: pd.Index, occasions: pd.Index, half_life: float
) -> np.ndarray:
    """Occasions × items. A rental counts half once it is `half_life` days old."""
    ages = (rentals["timestamp"].max() - rentals["timestamp"]) / pd.Timedelta(days=1)
    sums = (0.5 ** (ages / half_life)).groupby([rentals["occasion"], rentals["item_id"]]).sum()
    return sums.unstack().reindex(index=occasions, columns=items).fillna(0).to_numpy(np.float32)


def suitability(counts: np.ndarray, prior: float) -> np.ndarray:
    """P(occasion | item), after `prior` imaginary rentals that are shared as the whole shop's are."""
    usual = counts.sum(axis=1, keepdims=True) / counts.sum()
    return (counts + prior * usual) / (counts.sum(axis=0) + prior)
