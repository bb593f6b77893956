"""A mixture of low-rank DPPs that share their angles: each component is one type of shopper."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp.base import Determinantal
from stylerec.dpp.kernel import as_chances, gathered, log_volume, normaliser, squared_heights


def log_joint(traits: Tensor, taste: Tensor, shares: Tensor, baskets: sparse.csr_array) -> Tensor:
    """Baskets × components: the log of the joint probability of each basket and each component.

    Component c multiplies item i's squared length by exp(taste[i, c]), and so a basket's squared
    volume by the product over its items. One determinant per basket therefore serves them all.
    """
    stretch = taste.new_empty(baskets.shape[0], len(shares))
    for rows, _, tastes in gathered(taste, baskets):
        stretch[rows] = tastes.sum(dim=1)
    totals = torch.logdet(normaliser((taste.T / 2).exp()[:, :, None] * traits))
    return log_volume(traits, baskets)[:, None] + stretch - totals + shares.log_softmax(dim=0)


@dataclass
class MixtureDPP(Determinantal):
    """After `fit`: `traits`, `taste` (items × components) and `shares` (a logit for each component)."""

    steps: int = 600
    components: int = 64
    taste_penalty: float = 0.5  # the precision of a normal prior on each taste
    learns = ("traits", "taste", "shares")

    def _learn(self, clicks: Clicks) -> None:
        scale, shape = self._random_vectors(clicks, self.rank)
        taste = 0.5 * torch.randn(len(scale), self.components).to(scale)
        shares = scale.new_zeros(self.components)
        shrink = self.penalty / self._counts(clicks)

        def set_gradients(batch: sparse.csr_array) -> None:
            traits = scale * shape
            fit = log_joint(traits, taste, shares, batch).logsumexp(dim=1).mean()
            cost = (shrink * traits**2).sum() + self.taste_penalty * taste.square().sum()
            (fit - cost / 2 / len(clicks)).backward()

        self._gradient_ascent(
            clicks, [t.requires_grad_() for t in (shape, taste, shares)], set_gradients
        )
        self.traits, self.taste, self.shares = (
            scale * shape.detach(),
            taste.detach(),
            shares.detach(),
        )

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        """The cart gives a posterior over the components, and each has its favourites."""
        possible = np.diff(histories.indptr) < self.rank
        posterior = self.shares.new_zeros(histories.shape[0], self.components)
        posterior[possible] = self._log_joint(histories[possible]).softmax(dim=1).to(posterior)
        weights = (posterior @ self.taste.T.exp()) * squared_heights(self.traits, histories)
        return as_chances(weights, histories).cpu().numpy()

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        return self._log_joint(baskets).logsumexp(dim=1).cpu().numpy()

    def _log_joint(self, baskets: sparse.csr_array) -> Tensor:
        return log_joint(self.traits.double(), self.taste.double(), self.shares.double(), baskets)
