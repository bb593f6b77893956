"""What every determinantal model shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import seeded
from stylerec.data.clicks import Clicks
from stylerec.dpp.gradient import Batch
from stylerec.dpp.kernel import check_rank
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.training import progress


@dataclass
class Determinantal(Recommender, ABC):
    """Gives every set a probability. A score is the chance that an item is the next one added."""

    rank: int = 30
    penalty: float = 1.0
    steps: int = 1500
    batch_size: int = 2000
    seed: int = 0
    device: str = "cpu"

    @abstractmethod
    def _learn(self, clicks: Clicks) -> None: ...

    @abstractmethod
    def log_likelihood(self, baskets: sparse.csr_array) -> np.ndarray:
        """The log of each basket's probability. A basket larger than the rank is refused."""

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        check_rank(clicks.matrix, self.rank)
        with seeded(self.seed):
            self._learn(clicks)
        if not all(t.isfinite().all() for t in vars(self).values() if isinstance(t, Tensor)):
            raise StyleRecError("The DPP's training diverged. Raise its rank, or lower its step.")

    def _says_nothing(self, sizes: np.ndarray) -> np.ndarray:
        return (sizes == 0) | (sizes >= self.rank)  # so large a cart has room for nothing more

    def _counts(self, clicks: Clicks) -> Tensor:
        """A column of the items' counts. An item that is in no basket counts as in one."""
        return torch.tensor(clicks.counts, device=self.device).clamp(min=1)[:, None].float()

    def _random_vectors(self, clicks: Clicks, width: int) -> tuple[Tensor, Tensor]:
        """V is `scale * shape`. An item's natural length is known from its popularity, so we start
        there, and learn the shape: every step is then in proportion to that length."""
        scale = (self._counts(clicks) / len(clicks) / width).sqrt()
        return scale, torch.randn(len(scale), width).to(scale)

    def _gradient_ascent(
        self,
        clicks: Clicks,
        parameters: list[Tensor],
        set_gradients: Callable[[Batch], None],
    ) -> None:
        """Gradient ascent by Adam, a random batch of baskets at a time."""
        optimiser = torch.optim.Adam(parameters, maximize=True, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser,
            0.1,
            self.steps,
            pct_start=0.1001,  # exactly one rising step divides by zero
        )
        for batch in self._batches(clicks, self.steps):
            optimiser.zero_grad()
            set_gradients(batch)
            optimiser.step()
            schedule.step()

    def _batches(self, clicks: Clicks, count: int) -> Iterator[Batch]:
        rng, whole = np.random.default_rng(int(torch.randint(2**31, ()))), Batch(clicks.matrix)
        for _ in progress(count, type(self).__name__):
            if self.batch_size >= len(clicks):
                yield whole
            else:
                yield Batch(clicks.matrix[rng.choice(len(clicks), self.batch_size, replace=False)])
