"""The nonsymmetric low-rank DPP (Gartrell and others, 2019), in which items can attract."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp.base import Determinantal
from stylerec.dpp.gradient import Batch
from stylerec.dpp.kernel import as_chances, check_rank, few_at_a_time, gathered


@dataclass
class NonsymmetricDPP(Determinantal):
    """L = V Vᵀ + B Cᵀ − C Bᵀ. After `fit`, `traits` holds V, B and C side by side."""

    steps: int = 400
    skew_rank: int = 40  # the columns of B, and of C
    learns = ("traits",)

    def twisted(self, traits: Tensor) -> Tensor:
        """[V, B, C] becomes [V, −C, B], so that L = twisted(traits) @ traits.T."""
        v, b, c = traits.split([self.rank, self.skew_rank, self.skew_rank], dim=-1)
        return torch.cat([v, -c, b], dim=-1)

    def log_probability(self, traits: Tensor, baskets: sparse.csr_array) -> Tensor:
        check_rank(baskets, self.rank)
        found = traits.new_empty(baskets.shape[0])
        for rows, _, vectors in gathered(traits, baskets):
            found[rows] = torch.linalg.slogdet(self.twisted(vectors) @ vectors.mT).logabsdet
        inner = self.twisted(traits.T @ traits)
        return found - torch.logdet(torch.eye(len(inner)).to(inner) + inner)

    def _learn(self, clicks: Clicks) -> None:
        scale, shape = self._random_vectors(clicks, self.rank + 2 * self.skew_rank)
        shrink = self.penalty / 2 / self._counts(clicks) / len(clicks)

        def set_gradients(batch: Batch) -> None:
            traits = scale * shape
            fit = self.log_probability(traits, batch.baskets).mean()
            (fit - (shrink * traits**2).sum()).backward()

        self._gradient_ascent(clicks, [shape.requires_grad_()], set_gradients)
        self.traits = scale * shape.detach()

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        """An item's weight is the factor by which it multiplies the cart's determinant."""
        right, left = self.traits, self.twisted(self.traits)
        alone, weights = (left * right).sum(dim=1), right.new_zeros(histories.shape)
        for rows, cart in few_at_a_time(right, histories):
            if cart.shape[1] < self.rank:
                exact = cart.double()
                solved = torch.linalg.solve(self.twisted(exact) @ exact.mT, self.twisted(exact))
                weights[rows] = alone - ((cart @ left.T) * (solved.to(cart) @ right.T)).sum(dim=1)
        return as_chances(weights, histories).cpu().numpy()

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        return self.log_probability(self.traits.double(), baskets).cpu().numpy()
