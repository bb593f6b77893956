"""Simple recommenders that are hard to beat."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.ease import ease_weights
from stylerec.recommenders.top import top_items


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
        by_user, blocks, self.n_cosines = columns.T.tocsr(), [], 0
        for batch in batches(len(clicks.items), len(clicks.items)):
            cosines = (columns[batch] @ by_user).toarray()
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
    """Predicts each item from all the others by ridge regression, in closed form (Steck 2019).

    Above 20,000 items, it predicts each from its neighbours alone, and `weights` is sparse.
    """

    penalty: float = 100.0
    learns = ("weights",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.weights = ease_weights(clicks.matrix, self.penalty)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        scores = histories @ self.weights
        return scores.toarray() if sparse.issparse(scores) else scores
