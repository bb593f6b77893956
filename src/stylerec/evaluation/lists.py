"""Measures of the lists themselves, which need no right answers."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from stylerec.evaluation.intervals import Estimate, bootstrap


def coverage(runs: list[sparse.csr_array]) -> Estimate:
    """The share of the catalogue that is in anyone's list, averaged over runs of users × items.

    It grows with the number of users, so compare it only between models shown the same users.
    """

    def statistic(users: np.ndarray) -> float:
        shown = np.bincount(users, minlength=runs[0].shape[0])
        return float(np.mean([(shown @ lists > 0).mean() for lists in runs]))

    return bootstrap(statistic, np.arange(runs[0].shape[0]), centre=True)


def coverage_gap(runs: list[sparse.csr_array], others: list[sparse.csr_array]) -> Estimate:
    """The paired difference between two models' `coverage`, on the same users."""

    def statistic(users: np.ndarray) -> float:
        shown = np.bincount(users, minlength=runs[0].shape[0])
        ours, theirs = ([(shown @ lists > 0).mean() for lists in its] for its in (runs, others))
        return float(np.mean(ours) - np.mean(theirs))

    return bootstrap(statistic, np.arange(runs[0].shape[0]), centre=True)


def diversity(lists: sparse.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Per user, 1 minus the mean cosine between the vectors of two different items in the list."""
    directions, sizes = normalize(vectors), np.diff(lists.indptr)
    all_pairs = ((lists @ directions) ** 2).sum(axis=1)
    with_itself = lists @ (directions**2).sum(axis=1)
    return 1 - (all_pairs - with_itself) / np.maximum(sizes * (sizes - 1), 1)


def popularity_bias(lists: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """Per user, the share of the list that comes from the catalogue's most popular tenth."""
    is_popular = counts > np.quantile(counts, 0.9)
    return (lists @ is_popular.astype(float)) / np.maximum(np.diff(lists.indptr), 1)
