"""The mixture of DPPs, averaged over its posterior and blended with co-occurrence."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp import mixture
from stylerec.dpp.base import Determinantal
from stylerec.dpp.kernel import as_chances
from stylerec.dpp.sghmc import draw_precision, sghmc_step, step_for
from stylerec.recommenders.baselines import CoOccurrence

type Sample = tuple[Tensor, Tensor, Tensor]  # traits, taste and shares

FRICTION = 0.1


@dataclass
class BayesianMixture(Determinantal):
    """Each chain starts at a `MixtureDPP` of its own, fitted in `steps`, and goes on by SGHMC.

    After `fit`, `traits`, `taste` and `shares` are that model's, with a first axis for the samples.
    """

    steps: int = 100
    components: int = 64
    taste_penalty: float = 0.5
    chains: int = 3
    n_samples: int = 25  # from each chain
    thinning: int = 25
    step_size: float = 0.1
    taste_step: float = 0.2
    counting: float = 0.1  # co-occurrence's share of a prediction
    learns = ("traits", "taste", "shares", "counter")

    def _learn(self, clicks: Clicks) -> None:
        samples = [sample for _ in range(self.chains) for sample in self._chain(clicks)]
        self.traits, self.taste, self.shares = map(torch.stack, zip(*samples, strict=True))
        vars(self).pop("_priors", None)
        self.counter = CoOccurrence().fit(clicks)

    def _chain(self, clicks: Clicks) -> Iterator[Sample]:
        shared = ["rank", "penalty", "steps", "batch_size", "device", "components", "taste_penalty"]
        settings = {name: getattr(self, name) for name in shared}
        start = mixture.MixtureDPP(**settings, seed=int(torch.randint(2**31, ()))).fit(clicks)
        traits, taste, shares = position = start.traits, start.taste, start.shares
        velocities = [torch.zeros_like(part) for part in position]
        # A batch is the noisier the less of the data it holds, so the steps shrink with its share.
        n, seen = len(clicks), min(1, self.batch_size / len(clicks))
        evidence = 10 + self._counts(clicks) / 10
        sizes = (seen * step_for(traits, n, self.step_size), self.taste_step / evidence, seen / n)
        for step, batch in enumerate(self._batches(clicks, self.n_samples * self.thinning), 1):
            slopes = mixture.mean_gradients(*position, batch)
            priors = (draw_precision(traits) * traits, self.taste_penalty * taste, shares)
            moves = zip(position, velocities, slopes, priors, sizes, strict=True)
            for part, velocity, slope, prior, size in moves:
                sghmc_step(part, velocity, n * slope - prior, size, FRICTION)  # type: ignore[arg-type]
            if step % self.thinning == 0:
                yield traits.clone(), taste.clone(), shares.clone()

    def samples(self) -> list[Sample]:
        return list(zip(self.traits, self.taste, self.shares, strict=True))

    @cached_property
    def _priors(self) -> Tensor:
        """These cost far more than the rest of a cart's prediction."""
        return torch.stack([mixture.log_priors(*sample) for sample in self.samples()])

    def __getstate__(self) -> dict[str, object]:
        """So that a model has the same key in the cache before its first prediction as after."""
        return {name: value for name, value in vars(self).items() if name != "_priors"}

    def parts(self, carts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Each item's chance by the samples' mean, and by co-occurrence."""
        mean = self.traits.new_zeros(carts.shape)
        for sample in zip(self.traits, self.taste, self._priors, strict=True):
            mean += mixture.next_item(*sample, carts) / len(self.traits)
        counted = as_chances(torch.from_numpy(self.counter.score(carts)), carts)
        return mean.cpu().numpy(), counted.numpy()

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        sampled, counted = self.parts(histories)
        return (1 - self.counting) * sampled + self.counting * counted

    def _says_nothing(self, sizes: np.ndarray) -> np.ndarray:
        """In a cart as large as the rank, all the heights tie, and co-occurrence decides."""
        return sizes == 0 if self.counting else super()._says_nothing(sizes)

    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        """That of the samples alone: co-occurrence gives a basket no probability."""
        each = torch.stack([mixture.log_probability(*s, baskets) for s in self.samples()])
        return each.logsumexp(dim=0).cpu().numpy() - math.log(len(each))
