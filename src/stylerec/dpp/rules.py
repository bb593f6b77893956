"""An associative classifier, one of the DPP's four rivals: it predicts by its surest rule."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, binary_matrix, row_numbers
from stylerec.dpp.kernel import by_size
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender

SIDES_AT_ONCE = 50_000


@dataclass
class AssociationRules(Recommender):
    """Rules such as "a and b, so c", with at most two items on the left.

    A rule's support is the number of baskets with all its items. Its confidence is the share of the
    baskets with its left side that have its right side too. An item scores the highest confidence
    of the rules that the cart sets off. With nothing on the left, that is its popularity.
    """

    min_support: int = 3
    learns = ("sides", "rules")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        found = _left_sides(clicks.matrix)
        known, support = np.unique(found[1], return_counts=True)
        self.sides = pd.Index(known[support >= self.min_support])
        holds = self._holds(found, len(clicks))
        by_side, blocks = sparse.csr_array(holds.T), []
        # Most rules are too rare to keep, so they are dropped a block at a time.
        for start in range(0, len(self.sides) + 1, SIDES_AT_ONCE):
            block = by_side[start : start + SIDES_AT_ONCE] @ clicks.matrix
            block.data[block.data < self.min_support] = 0
            block.eliminate_zeros()
            blocks.append(block.copy())
        self.rules = sparse.vstack(blocks, format="csr")
        self.rules.data /= holds.sum(axis=0)[row_numbers(self.rules)]

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        holds = self._holds(_left_sides(histories), histories.shape[0])
        popularity = (self.clicks.counts / len(self.clicks)).astype(np.float32)
        scores, fired = np.tile(popularity, histories.shape[0]), self.rules[holds.indices]
        cells = row_numbers(holds)[row_numbers(fired)] * len(popularity) + fired.indices
        np.maximum.at(scores, cells, fired.data)
        return scores.reshape(histories.shape)

    def _holds(self, found: np.ndarray, n_baskets: int) -> sparse.csr_array:
        rows, columns = found[0], self.sides.get_indexer(found[1])
        known = columns >= 0
        return binary_matrix(rows[known], columns[known], (n_baskets, len(self.sides)))


def _left_sides(baskets: sparse.csr_array) -> np.ndarray:
    """Two rows: a basket, and a pair of its items as one number. An item pairs with itself too."""
    found = [np.zeros((2, 0), np.int64)]
    for rows, items in by_size(baskets.sorted_indices()):
        first, second = np.triu_indices(items.shape[1])
        sides = items[:, first] * baskets.shape[1] + items[:, second]
        found.append(np.array([np.repeat(rows, len(first)), sides.ravel()]))
    return np.hstack(found)
