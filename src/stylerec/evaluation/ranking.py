"""Ranking metrics. Each is a function of where the right answers landed, with one value a case."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut

SCORES_AT_ONCE = 2_000_000  # few enough to stay in the processor's cache
FEWEST_CASES = 128  # at once, or reading a large model takes longer than using it


@dataclass(frozen=True)
class Ranks:
    """Where each case's right answers came among its candidates. 1 is the top."""

    case: np.ndarray  # per right answer: the case that it belongs to
    rank: np.ndarray  # per right answer: tied items share their average rank
    candidates: np.ndarray  # per case: how many items were ranked

    def per_case(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.case, weights=values, minlength=len(self.candidates))

    @property
    def n_right(self) -> np.ndarray:
        return np.bincount(self.case, minlength=len(self.candidates))


def batches(n_cases: int, n_items: int, step: int | None = None) -> list[slice]:
    """Slices of cases that are small enough for their scores to be held densely."""
    step = step or max(FEWEST_CASES, SCORES_AT_ONCE // max(1, n_items))
    return [slice(start, start + step) for start in range(0, n_cases, step)]


def rank(
    scores: np.ndarray | Callable[[slice], np.ndarray],
    right: sparse.csr_array,
    seen: sparse.csr_array | None = None,
) -> Ranks:
    """Rank the whole catalogue, less the `seen` items, and find the `right` ones in it.

    `scores` is cases × items, or a function that gives a slice of those rows. A case with no
    right answer cannot be judged, and is left out.
    """
    if seen is not None and right.multiply(seen).nnz:
        raise StyleRecError("A right answer is also marked as seen, so the split leaks.")
    ranks, candidates = [], []
    for batch in batches(*right.shape):
        block = scores(batch) if callable(scores) else scores[batch]
        if not np.isfinite(block).all():
            raise StyleRecError("Some scores are NaN or infinite, so they cannot be ranked.")
        for case, row in enumerate(block, batch.start):
            if len(targets := row[_entries(right, case)]):
                others = np.sort(row if seen is None else np.delete(row, _entries(seen, case)))
                below, not_above = (np.searchsorted(others, targets, s) for s in ("left", "right"))
                ranks.append(len(others) - (below + not_above - 1) / 2)
                candidates.append(len(others))
    if not ranks:
        raise StyleRecError("No case has a right answer to look for.")
    cases = np.repeat(np.arange(len(ranks)), [len(found) for found in ranks])
    return Ranks(cases, np.concatenate(ranks), np.array(candidates))


def rank_hidden(score: Callable[[sparse.csr_array], np.ndarray], users: HeldOut) -> Ranks:
    """Score held-out users from their shown items, and rank their hidden ones."""
    shown = users.shown.matrix
    return rank(lambda batch: score(shown[batch]), users.hidden, seen=shown)


def listed(places: sparse.csr_array, right: sparse.csr_array) -> Ranks:
    """The ranks in finished lists, which hold each item's place. An unlisted item comes last."""
    rows, items = right.nonzero()
    found = places[rows, items] if len(rows) else np.zeros(0)
    judged, cases = np.unique(rows, return_inverse=True)
    return Ranks(cases, np.where(found > 0, found, np.inf), np.full(len(judged), right.shape[1]))


def recall(ranks: Ranks, k: int) -> np.ndarray:
    """The share of the right answers in the top k. With one right answer, it is a hit rate."""
    return ranks.per_case(ranks.rank <= k) / ranks.n_right


def ndcg(ranks: Ranks, k: int) -> np.ndarray:
    """Credit for right answers in the top k, more for earlier ones, over the most possible."""
    gain = ranks.per_case((ranks.rank <= k) / np.log2(1 + ranks.rank))
    best = np.cumsum(1 / np.log2(2 + np.arange(k)))[np.minimum(ranks.n_right, k) - 1]
    return np.minimum(gain / best, 1)  # a big tie can put more than k answers in the top k


def reciprocal_rank(ranks: Ranks) -> np.ndarray:
    """1 over the rank of the first right answer. Its mean is the MRR."""
    first = np.zeros(len(ranks.candidates))
    np.maximum.at(first, ranks.case, 1 / ranks.rank)
    return first


def percentile_rank(ranks: Ranks) -> np.ndarray:
    """The percentage of candidates that rank no higher than the right answer. Its mean is MPR."""
    mean_rank = ranks.per_case(ranks.rank) / ranks.n_right
    return 100 * (ranks.candidates - mean_rank + 1) / ranks.candidates


def pairwise_accuracy(ranks: Ranks) -> np.ndarray:
    """The chance that a right answer beats one random wrong one: precision@1 on a list of two."""
    n = ranks.n_right
    defeats = ranks.per_case(ranks.rank) - n * (n + 1) / 2  # a tie counts a half
    return 1 - defeats / (n * np.maximum(ranks.candidates - n, 1))


def auc(is_yes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Per column, the chance that a yes outscores a no. NaN for a column that lacks either."""
    yes = is_yes.sum(axis=0)
    wins = (rankdata(scores, axis=0).astype(float) * is_yes).sum(axis=0) - yes * (yes + 1) / 2
    pairs = yes * (len(scores) - yes)
    return wins / np.where(pairs > 0, pairs, np.nan)


def _entries(matrix: sparse.csr_array, row: int) -> np.ndarray:
    return matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
