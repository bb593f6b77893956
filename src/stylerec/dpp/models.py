"""The symmetric DPP as a recommender: one best V, or many draws of V from its posterior."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp.base import Determinantal
from stylerec.dpp.gradient import Batch, mean_gradient
from stylerec.dpp.kernel import as_chances, log_probability, next_item
from stylerec.dpp.sghmc import draw_precision, sghmc_step, step_for


@dataclass
class LowRankDPP(Determinantal):
    """The point estimate. Its penalty on an item's vector is divided by the item's count.

    After `fit`, `samples` is samples × items × rank. A point estimate has one sample.
    """

    learns: ClassVar[tuple[str, ...]] = ("samples",)

    def _learn(self, clicks: Clicks) -> None:
        scale, shape = self._random_vectors(clicks, self.rank)
        shrink = self.penalty / self._counts(clicks) / len(clicks)

        def set_gradient(batch: Batch) -> None:
            traits = scale * shape
            shape.grad = mean_gradient(traits, batch).addcmul_(traits, -shrink).div_(scale)

        self._gradient_ascent(clicks, [shape], set_gradient)
        self.samples = (scale * shape)[None]

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        total = next_item(self.samples[0], histories)
        for count, traits in enumerate(self.samples[1:], start=2):
            total.lerp_(next_item(traits, histories), 1 / count)  # a running mean
        return total.cpu().numpy()

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        each = torch.stack([log_probability(traits.double(), baskets) for traits in self.samples])
        return each.logsumexp(dim=0).cpu().numpy() - math.log(len(self.samples))


@dataclass
class BayesianDPP(LowRankDPP):
    """Samples V by SGHMC, and averages its predictions.

    The chain begins at `start`, or at the point estimate. `precisions` holds each sample's γ.

    Most of a prediction's sampling noise is in the vectors' lengths. Those are cheap, so they are
    averaged over every step of the chain, and the samples' mean prediction is rescaled to agree.
    """

    step_size: float = 0.005  # see `step_for`
    friction: float = 0.1
    burn_in: int = 1200
    n_samples: int = 100
    thinning: int = 15
    start: Tensor | None = field(default=None, repr=False)
    learns = ("precisions", "rescale")

    def _learn(self, clicks: Clicks) -> None:
        if self.start is None:
            super()._learn(clicks)
        traits = self.samples[0] if self.start is None else self.start.to(self.device, copy=True)
        self.samples = traits.new_empty(self.n_samples, *traits.shape)
        self.precisions = np.empty(self.n_samples)
        lengths = traits.new_zeros(len(traits))
        for step, precision in enumerate(self.run_chain(traits, clicks), start=1 - self.burn_in):
            if step > 0:
                lengths += traits.norm(dim=1).square()
            if step > 0 and step % self.thinning == 0:
                self.samples[step // self.thinning - 1] = traits
                self.precisions[step // self.thinning - 1] = precision
        self.rescale = lengths / self.thinning / self.samples.norm(dim=2).square().sum(dim=0)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        weights = torch.from_numpy(super()._score(histories)) * self.rescale.cpu()
        return as_chances(weights, histories).numpy()

    def run_chain(self, traits: Tensor, clicks: Clicks) -> Iterator[float]:
        """Move `traits` along one chain, in place, and yield γ after each step."""
        velocity, n_baskets = torch.zeros_like(traits), len(clicks)
        step = step_for(traits, n_baskets, self.step_size)
        for batch in self._batches(clicks, self.burn_in + self.n_samples * self.thinning):
            precision = draw_precision(traits)
            # The batch stands in for all the baskets, so its mean is scaled up to their number.
            gradient = n_baskets * mean_gradient(traits, batch) - precision * traits
            sghmc_step(traits, velocity, gradient, step, self.friction)
            yield precision
