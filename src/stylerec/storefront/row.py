"""From one visit's scores to her row: candidates, ranking, variety, and a slot for new arrivals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from stylerec.dpp.sets import greedy_dpp

LENGTH = 6  # of the usual row, which has one slot for a new arrival
CANDIDATES = 30  # from each source
MATCH_WEIGHT = 2.0  # of one standard deviation of the match, where taste spans about 4
WORD_WEIGHT = 8.0  # of one that a title's word explains
BY_CHANCE = 0.4  # a word that explains less than this was not asked for
VARIETY = 0.9  # the similarity of two items with the same title
SMALL = 100_000  # cells: up to here, a table of words is quicker to read if it is dense


@dataclass(frozen=True)
class Shelf:
    """What a row needs to know of the items."""

    words: sparse.csr_array  # items × the words of the titles: 1 where it has the word
    is_new: np.ndarray
    variety: float

    @cached_property
    def by_word(self) -> np.ndarray | sparse.csr_array:
        table = sparse.csr_array(self.words.T)
        return table.toarray() if np.prod(table.shape) <= SMALL else table

    def row(self, taste: np.ndarray, match: np.ndarray, allowed: np.ndarray, k: int) -> np.ndarray:
        """The numbers of up to k items. `match` is all zeros if she typed nothing."""
        asked, fit = self.as_asked(match)
        quality, count = taste + fit, max(CANDIDATES, k)
        items = np.union1d(best_of(taste, allowed, count), best_of(fit, allowed & fit.any(), count))
        chosen = items[greedy_dpp(self.similarity(items, asked), quality[items], k)]

        # A new arrival must fit her request no worse than the row does already.
        fits = allowed & self.is_new & (fit >= fit[chosen].min(initial=np.inf))
        fits[chosen] = False
        extra = best_of(quality, fits, max(0, k // LENGTH - self.is_new[chosen].sum()))
        dropped = np.flatnonzero(~self.is_new[chosen])[::-1][: len(extra)]
        return np.r_[np.delete(chosen, dropped), extra]

    def as_asked(self, match: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which words she has asked for, in whatever wording, and how well each item fits."""
        if not np.ptp(match):
            return np.zeros(self.words.shape[1], bool), np.zeros(len(match))
        match, worth = (match - match.mean()) / match.std(), np.zeros(self.words.shape[1])
        used, _ = self.words_of(best_of(match, np.ones(len(match), bool), CANDIDATES))
        has = self.by_word[used]  # a ridge regression of the match on those words
        worth[used] = np.linalg.solve(has @ has.T + np.eye(len(used)), has @ match)
        worth = (worth - BY_CHANCE).clip(min=0)
        return worth > 0, MATCH_WEIGHT * match + WORD_WEIGHT * (self.words @ worth)

    def similarity(self, items: np.ndarray, asked: np.ndarray) -> np.ndarray:
        """From the cosines of the items' titles, without the words that she asked for."""
        used, has = self.words_of(items)
        unasked = has * ~asked[used]
        unasked /= np.linalg.norm(unasked, axis=1, keepdims=True).clip(min=1)
        np.fill_diagonal(found := self.variety * unasked @ unasked.T, 1)
        return found

    def words_of(self, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The words that any of these items has, and the table of items × those words."""
        starts, stops = self.words.indptr[items], self.words.indptr[items + 1]
        rows = np.arange(len(items)).repeat(sizes := stops - starts)
        words = self.words.indices[np.arange(len(rows)) + (stops - sizes.cumsum())[rows]]
        used = np.flatnonzero(np.bincount(words))
        has = np.zeros((len(items), len(used)))
        has[rows, used.searchsorted(words)] = 1
        return used, has


def best_of(scores: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    """The best of the allowed items, best first. The earlier item wins a tie."""
    items = np.flatnonzero(allowed)
    if 0 < count < len(items):  # most need not be sorted
        items = items[scores[items] >= np.partition(scores[items], -count)[-count]]
    return items[np.argsort(-scores[items], kind="stable")[:count]]
