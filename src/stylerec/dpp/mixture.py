"""A mixture of low-rank DPPs that share their angles: each component is one type of shopper."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp.base import Determinantal
from stylerec.dpp.gradient import Batch
from stylerec.dpp.kernel import as_chances, log_volume, normaliser, squared_heights


def stretched(traits: Tensor, taste: Tensor) -> Tensor:
    """Components × items × rank: component c multiplies a squared length by exp(taste[i, c])."""
    return (taste.T / 2).exp().contiguous()[:, :, None] * traits


def log_priors(traits: Tensor, taste: Tensor, shares: Tensor) -> Tensor:
    """The log of each component's share, over its normaliser."""
    return shares.log_softmax(dim=0) - torch.logdet(normaliser(stretched(traits, taste)))


def log_probability(
    traits: Tensor, taste: Tensor, shares: Tensor, baskets: sparse.csr_array
) -> Tensor:
    """A component only stretches a basket's volume, so one determinant serves them all."""
    traits, taste, shares = traits.double(), taste.double(), shares.double()
    mixed = (_times(baskets, taste) + log_priors(traits, taste, shares)).logsumexp(dim=1)
    return log_volume(traits, baskets) + mixed


def mean_gradients(traits: Tensor, taste: Tensor, shares: Tensor, batch: Batch) -> list[Tensor]:
    """The gradients of the mean log probability with respect to all three, in closed form."""
    vectors = stretched(traits, taste)
    roots = torch.linalg.cholesky_ex(normaliser(vectors)).L
    totals = 2 * roots.diagonal(dim1=1, dim2=2).log().sum(dim=1)
    # Baskets × components: how likely each component is to have made each basket.
    belief = (_times(batch.baskets, taste) + (shares - totals)).softmax(dim=1)
    used = belief.mean(dim=0)
    pushes = vectors @ torch.cholesky_inverse(roots)
    pushes *= (used * (taste / 2).exp()).T[:, :, None]
    return [
        batch.pulls(traits) - 2 * pushes.sum(dim=0),
        _times(batch.baskets.T, belief) / len(batch) - (pushes * traits).sum(dim=2).T,
        used - shares.softmax(dim=0),
    ]


def next_item(traits: Tensor, taste: Tensor, priors: Tensor, carts: sparse.csr_array) -> Tensor:
    """The cart and the `log_priors` say how likely each component is. Each has its favourites."""
    belief = (_times(carts, taste) + priors).softmax(dim=1)
    return as_chances((belief @ taste.T.exp()) * squared_heights(traits, carts), carts)


def _times(matrix: sparse.sparray, values: Tensor) -> Tensor:
    return torch.from_numpy(matrix @ values.cpu().numpy()).to(values)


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

        def set_gradients(batch: Batch) -> None:
            traits = scale * shape
            for_traits, for_taste, shares.grad = mean_gradients(traits, taste, shares, batch)
            shape.grad = (for_traits - shrink * traits / len(clicks)) / scale
            taste.grad = for_taste.contiguous() - self.taste_penalty * taste / len(clicks)

        self._gradient_ascent(clicks, [shape, taste, shares], set_gradients)
        self.traits, self.taste, self.shares = scale * shape, taste, shares

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        priors = log_priors(self.traits, self.taste, self.shares)
        return next_item(self.traits, self.taste, priors, histories).cpu().numpy()

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        return log_probability(self.traits, self.taste, self.shares, baskets).cpu().numpy()
