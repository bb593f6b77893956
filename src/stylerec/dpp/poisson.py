"""Poisson factorisation (Gopalan, Hofman and Blei, 2015), one of the DPP's four rivals."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import digamma

from stylerec.data.clicks import Clicks, row_numbers
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.training import progress


@dataclass
class PoissonFactors(Recommender):
    """A cell is Poisson, with a mean of the basket's factors · the item's. All have Gamma priors.

    Variational inference gives each factor a Gamma posterior. The priors' rates are fixed at 1.
    """

    factors: int = 10
    basket_shape: float = 0.3  # of the priors
    item_shape: float = 2.0
    rounds: int = 100
    seed: int = 0
    learns = ("shape", "rate")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        rng, baskets = np.random.default_rng(self.seed), clicks.matrix
        self.shape = rng.uniform(1, 2, (len(clicks.items), self.factors)).astype(np.float32)
        self.rate = self.shape.sum(axis=0)
        basket_shape = np.ones((len(clicks), self.factors), np.float32)
        for _ in progress(self.rounds, "PoissonFactors"):
            basket_shape, item_shape = self._share_out(baskets, basket_shape)
            self.rate = 1 + basket_shape.sum(axis=0) / self._basket_rate()
            self.shape = item_shape

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        basket_shape = np.ones((histories.shape[0], self.factors), np.float32)
        used = np.unique(histories.indices)
        for _ in range(10):
            basket_shape, _ = self._share_out(histories[:, used], basket_shape, used)
        return (basket_shape / self._basket_rate()) @ (self.shape / self.rate).T

    def _basket_rate(self) -> np.ndarray:
        return 1 + self.shape.sum(axis=0) / self.rate

    def _share_out(
        self,
        baskets: sparse.csr_array,
        basket_shape: np.ndarray,
        used: np.ndarray | slice = slice(None),
    ) -> tuple[np.ndarray, np.ndarray]:
        """Split each purchase among the factors, and total the parts by basket and by item."""
        mine = _typical(basket_shape) / self._basket_rate()
        theirs = _typical(self.shape[used]) / self.rate
        weights = baskets.copy()
        weights.data /= np.einsum("nk,nk->n", mine[row_numbers(baskets)], theirs[baskets.indices])
        by_basket, by_item = mine * (weights @ theirs), theirs * (weights.T @ mine)
        return self.basket_shape + by_basket, self.item_shape + by_item


def _typical(shape: np.ndarray) -> np.ndarray:
    """The geometric mean of a Gamma variable of rate 1."""
    return np.exp(digamma(shape))
