"""From one visit's scores to her row: candidates, ranking, variety, and a slot for new arrivals."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from stylerec.dpp.sets import greedy_dpp

LENGTH = 6  # of the usual row, which has one slot for a new arrival
CANDIDATES = 30  # from each source
MATCH_WEIGHT = 4.0  # of one standard deviation of the match, where taste spans about 4
VARIETY = 0.9  # the similarity of two items whose titles are the same
BEST_MATCHES = 10  # a word that most of these share is taken to have been asked for


@dataclass(frozen=True)
class Shelf:
    """What a row needs to know of the items."""

    words: sparse.csr_array  # items × the words of the titles
    is_new: np.ndarray


def row(
    shelf: Shelf, taste: np.ndarray, match: np.ndarray, allowed: np.ndarray, k: int, variety: float
) -> np.ndarray:
    """The numbers of up to k items. `match` is all zeros if she typed nothing."""
    match = MATCH_WEIGHT * match / (match.std() + 1e-9)
    quality, count, slots = taste + match, max(CANDIDATES, k), k // LENGTH
    matching = best_of(match, allowed & match.any(), count)
    items = np.union1d(best_of(taste, allowed, count), matching)
    similarity = unasked_similarity(shelf.words, items, matching[:BEST_MATCHES])
    kernel = variety * similarity
    np.fill_diagonal(kernel, 1)
    chosen = items[greedy_dpp(kernel, quality[items], k)]

    # A new arrival must fit her request no worse than the row does already.
    fits = allowed & shelf.is_new & (match >= match[chosen].min(initial=np.inf))
    fits[chosen] = False
    extra = best_of(quality, fits, max(0, slots - shelf.is_new[chosen].sum()))
    dropped = np.flatnonzero(~shelf.is_new[chosen])[::-1][: len(extra)]
    return np.r_[np.delete(chosen, dropped), extra]


def best_of(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The best of the allowed items, best first. The earlier item wins a tie."""
    items = np.flatnonzero(allowed)
    if 0 < count < len(items):  # most need not be sorted
        items = items[scores[items] >= np.partition(scores[items], -count)[-count]]
    return items[np.argsort(-scores[items], kind="stable")[:count]]


def unasked_similarity(words: sparse.csr_array, items: np.ndarray, best: np.ndarray) -> np.ndarray:
    """The cosines of the items' titles, without the words that most of the `best` matches share."""
    theirs = words[items]
    columns, used = np.unique(theirs.indices, return_inverse=True)
    has = sparse.csr_array((theirs.data, used, theirs.indptr), (len(items), len(columns))).toarray()
    has[:, has[np.isin(items, best)].sum(axis=0) > len(best) / 2] = 0
    has /= np.linalg.norm(has, axis=1, keepdims=True).clip(min=1)
    return has @ has.T
