"""From people's ratings or votes to one probability distribution per item."""

import numpy as np
import pandas as pd

from stylerec.data.shop import persona_columns
from stylerec.errors import StyleRecError


def rating_targets(ratings: pd.DataFrame) -> pd.DataFrame:
    medians = ratings.groupby("item_id")[persona_columns(ratings)].median()
    weights = medians - 1  # the lowest rating means "not at all"
    weights = weights[weights.sum(axis=1) > 0]  # an item rated all 1s has no distribution
    return weights.div(weights.sum(axis=1), axis=0)


def vote_counts(votes: pd.DataFrame) -> pd.DataFrame:
    """Items × personas, for the items that got any vote."""
    counts = votes.groupby("item_id")[persona_columns(votes)].sum()
    if (counts % 1 != 0).any(axis=None):
        raise StyleRecError(
            "votes.csv must hold whole numbers: how many people chose each persona."
        )
    return counts[counts.sum(axis=1) > 0].astype(int)


def draw_panel(counts: np.ndarray, size: int, seed: int) -> np.ndarray:
    """The votes of `size` of each item's voters, drawn at random; all of them if it has fewer."""
    rng = np.random.default_rng(seed)
    return np.stack([rng.multivariate_hypergeometric(row, min(size, row.sum())) for row in counts])


def shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=1, keepdims=True)


def majority(targets: np.ndarray) -> np.ndarray:
    """All the weight on each item's leading persona; the first, if several tie."""
    return np.eye(targets.shape[1])[targets.argmax(axis=1)]


def check_distributions(targets: np.ndarray) -> None:
    bad = ~(np.isclose(targets.sum(axis=1), 1, atol=1e-4) & (targets >= 0).all(axis=1))
    if bad.any():
        raise StyleRecError(
            f"A target must be shares of 0 or more that sum to 1, but row {bad.argmax()} is "
            f"{targets[bad.argmax()].tolist()}. Divide each row by its sum."
        )
