"""The two ways to judge a matcher: on the whole catalogue, and on short lists as the paper does."""

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import by_row
from stylerec.evaluation.ranking import Ranks
from stylerec.whisper.pairs import Pairs


def short_lists(right: sparse.csr_array, length: int, seed: int = 0) -> np.ndarray:
    """For each request, one of its right items and then `length` − 1 different wrong ones."""
    rng, n_items = np.random.default_rng(seed), right.shape[1]
    length = min(length, 1 + n_items - np.diff(right.indptr).max())
    lists = np.empty((right.shape[0], length), dtype=int)
    for row, answers in zip(lists, by_row(right), strict=True):
        drawn = rng.choice(n_items, length - 1 + len(answers), replace=False)
        row[0], row[1:] = rng.choice(answers), drawn[~np.isin(drawn, answers)][: length - 1]
    return lists


def rank_in_lists(scores: np.ndarray, lists: np.ndarray) -> Ranks:
    """Where each list's first item comes in it. A tie is settled by lot."""
    listed = np.take_along_axis(scores, lists, axis=1)
    ahead, level = (listed > listed[:, :1]).sum(axis=1), (listed == listed[:, :1]).sum(axis=1)
    places = 1 + ahead + np.random.default_rng(0).integers(level)
    return Ranks(np.arange(len(lists)), places, np.full(len(lists), lists.shape[1]))


def ceiling(pairs: Pairs, k: int) -> np.ndarray:
    """Each request's best expected recall@k, if items with the same words can only be drawn by lot."""
    words = pd.Series([" ".join(sorted(text.casefold().split())) for text in pairs.texts])
    chances = np.minimum(1, k / words.map(words.value_counts()).to_numpy())
    return pairs.right @ chances / pairs.right.sum(axis=1)
