"""Simple recommenders that are hard to beat."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse

from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.top import top_items

GRAM_MAX_ITEMS = 20_000


@dataclass
class Popularity(Recommender):
    """The same list for everyone: items by how many users they have."""

    learns = ("counts",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.counts = clicks.counts.astype(np.float32)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return np.broadcast_to(self.counts, histories.shape)


@dataclass
class CoOccurrence(Recommender):
    """Adds up, over the items in a history, the share of their baskets that hold the candidate."""

    learns = ("follows", "tie_break")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        together = clicks.matrix.T @ clicks.matrix
        self.follows = sparse.csr_array(together / np.maximum(clicks.counts, 1)[:, None])
        self.tie_break = 1e-6 * clicks.counts / len(clicks)  # popularity, where nothing co-occurs

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return (histories @ self.follows).toarray() + self.tie_break


@dataclass
class ItemCosine(Recommender):
    """Adds up the cosines between the candidate's column of clicks and those of the history."""

    neighbours: int = 100  # how many of its most similar items each item keeps
    learns = ("similar", "n_cosines")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        columns = sparse.csr_array(clicks.matrix.T / np.sqrt(np.maximum(clicks.counts, 1))[:, None])
        blocks, self.n_cosines = [], 0
        for batch in batches(len(clicks.items), len(clicks.items)):
            cosines = (columns[batch] @ columns.T).toarray()
            self.n_cosines += int(np.count_nonzero(cosines))
            np.fill_diagonal(cosines[:, batch], 0)
            nearest = np.zeros_like(cosines, dtype=bool)
            np.put_along_axis(nearest, top_items(cosines, self.neighbours), True, axis=1)
            blocks.append(sparse.csr_array(cosines * nearest))
        self.similar = sparse.vstack(blocks, format="csr")

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return (histories @ self.similar).toarray()


@dataclass
class EASE(Recommender):
    """Predicts each item from all the others by ridge regression, in closed form (Steck 2019)."""

    penalty: float = 100.0
    max_items = GRAM_MAX_ITEMS
    learns = ("weights",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.weights = ease_weights(clicks.matrix, self.penalty)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return histories @ self.weights


def gram_matrix(columns: sparse.csr_array) -> np.ndarray:
    """The dot product of every pair of items' columns."""
    if columns.shape[1] > GRAM_MAX_ITEMS:
        raise StyleRecError(
            f"EASE and SLIM hold an items × items matrix, so they take at most {GRAM_MAX_ITEMS:,} "
            f"items, not {columns.shape[1]:,}. Filter out the rare ones."
        )
    rows, columns = sparse.csr_array(columns.T), sparse.csr_array(columns)
    gram = np.empty((rows.shape[0],) * 2, rows.dtype)
    for batch in batches(*gram.shape):  # the whole product, held sparse, could be thrice the size
        gram[batch] = (rows[batch] @ columns).toarray()
    return gram


def _inverse(gram: np.ndarray) -> np.ndarray:
    """By Cholesky's method, in the matrix's own memory. LAPACK fills in only one triangle."""
    root, _ = linalg.cho_factor(gram.T, overwrite_a=True, check_finite=False)
    (invert,) = linalg.get_lapack_funcs(["potri"], [root])
    inverse = invert(root, overwrite_c=True)[0].T
    for batch in batches(*inverse.shape):
        inverse[batch, batch.stop :] = inverse[batch.stop :, batch].T
        inverse[batch, batch] = (
            np.tril(inverse[batch, batch]) + np.tril(inverse[batch, batch], -1).T
        )
    return inverse


def ease_weights(clicks: sparse.csr_array, penalty: float) -> np.ndarray:
    gram = gram_matrix(clicks)
    gram[np.diag_indices_from(gram)] += penalty
    weights = _inverse(gram)
    weights /= -np.diag(weights)
    np.fill_diagonal(weights, 0)  # an item may not predict itself
    return weights
