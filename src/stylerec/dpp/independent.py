"""The mixture with its determinant taken away: an ablation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import softmax

from stylerec.data.clicks import Clicks


@dataclass
class IndependentMixture:
    """Within a component, each item is in a basket or not by a coin toss of its own.

    It is fitted by expectation-maximisation. Each component's chances are drawn towards the whole
    shop's, as if it had seen `smoothing` more baskets of the average kind.
    """

    components: int = 64
    smoothing: float = 10
    rounds: int = 60
    seed: int = 0

    def fit(self, clicks: Clicks) -> Self:
        rng, usual = np.random.default_rng(self.seed), (clicks.counts + 0.5) / (len(clicks) + 1)
        belief = rng.dirichlet(np.full(self.components, 0.1), len(clicks))  # baskets × components
        for _ in range(self.rounds):
            sizes = belief.sum(axis=0) + self.smoothing
            chances = (clicks.matrix.T @ belief + self.smoothing * usual[:, None]) / sizes
            self.odds = chances / (1 - chances)  # items × components
            self.log_priors = np.log(sizes) + np.log1p(-chances).sum(axis=0)
            belief = self._belief(clicks.matrix)
        return self

    def score(self, histories: sparse.csr_array) -> np.ndarray:
        return self._belief(histories) @ self.odds.T

    def _belief(self, baskets: sparse.csr_array) -> np.ndarray:
        return softmax(baskets @ np.log(self.odds) + self.log_priors, axis=1)
