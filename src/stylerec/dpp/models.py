"""The low-rank DPP as a recommender: one best V, or many draws of V from its posterior."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import progress, seeded
from stylerec.data.clicks import Clicks
from stylerec.dpp.kernel import check_rank, log_probability, mean_gradient, next_item
from stylerec.dpp.sghmc import draw_precision, sghmc_step
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender


@dataclass
class LowRankDPP(Recommender):
    """The point estimate. Its penalty on an item's vector is divided by the item's count."""

    rank: int = 30
    penalty: float = 1.0
    steps: int = 1500
    batch_size: int = 2000
    seed: int = 0
    device: str = "cpu"

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        check_rank(clicks.matrix, self.rank)
        with seeded(self.seed):
            self.samples = self._learn(clicks)
        if not self.samples.isfinite().all():
            raise StyleRecError("The DPP's training diverged. Lower its step size.")

    def _learn(self, clicks: Clicks) -> Tensor:
        counts = torch.tensor(clicks.counts, device=self.device).clamp(min=1)[:, None].double()
        # Each vector's natural length is known from its item's popularity. Start there, and
        # let every step be in proportion to it.
        scale = (counts / len(clicks) / self.rank).sqrt()
        shape = torch.randn(len(counts), self.rank).to(scale)
        optimiser = torch.optim.Adam([shape], maximize=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.1, self.steps, pct_start=0.1)
        for batch in self._batches(clicks, self.steps):
            traits = scale * shape
            shrink = self.penalty * traits / counts / len(clicks)
            shape.grad = (mean_gradient(traits, batch) - shrink) / scale
            optimiser.step()
            schedule.step()
        return (scale * shape)[None]

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        total = sum(next_item(traits, histories).cpu().numpy() for traits in self.samples)
        return np.asarray(total) / len(self.samples)

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        """The log of each basket's probability, averaged over the samples of V."""
        each = torch.stack([log_probability(traits, baskets) for traits in self.samples])
        return each.logsumexp(dim=0).cpu().numpy() - math.log(len(self.samples))

    def _batches(self, clicks: Clicks, count: int) -> Iterator[sparse.csr_array]:
        for _ in progress(count, type(self).__name__):
            yield clicks.matrix[torch.randperm(len(clicks))[: self.batch_size].numpy()]


@dataclass
class BayesianDPP(LowRankDPP):
    """Starts at the point estimate, samples V by SGHMC, and averages its predictions."""

    step_size: float = 0.005  # divided by the number of baskets
    friction: float = 0.1
    burn_in: int = 1200
    n_samples: int = 100
    thinning: int = 15

    def _learn(self, clicks: Clicks) -> Tensor:
        traits = super()._learn(clicks)[0]
        velocity, n_baskets, path = torch.zeros_like(traits), len(clicks), []
        batches = self._batches(clicks, self.burn_in + self.n_samples * self.thinning)
        for step, batch in enumerate(batches, start=1 - self.burn_in):
            precision = draw_precision(traits)
            # The batch stands in for all the baskets, so its mean is scaled up to their number.
            gradient = n_baskets * mean_gradient(traits, batch) - precision * traits
            sghmc_step(traits, velocity, gradient, self.step_size / n_baskets, self.friction)
            if step > 0 and step % self.thinning == 0:
                path.append(traits.clone())
        return torch.stack(path)
