"""The DPP with an unrestricted kernel: the low-rank model's forerunner, and one of its rivals."""

import time
from dataclasses import dataclass

import numpy as np
import torch

from stylerec.data.clicks import Clicks, binary_matrix
from stylerec.dpp.baskets import MAX_ITEMS
from stylerec.dpp.kernel import mean_gradient
from stylerec.dpp.models import LowRankDPP
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut


@dataclass
class FullRankDPP(LowRankDPP):
    """Every valid L is V Vᵀ for some square V, so `fit` sets the rank to the number of items."""

    penalty: float = 0.0

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        if len(clicks.items) > MAX_ITEMS:
            raise StyleRecError(
                f"A full-rank DPP takes at most {MAX_ITEMS:,} items, not {len(clicks.items):,}: its "
                "time grows with their cube. Use a low-rank one."
            )
        self.rank = len(clicks.items)
        super()._fit(clicks, validation)


def step_cost(n_items: int, rank: int) -> tuple[float, float]:
    """The seconds for one gradient on 100 made-up baskets (best of three), and V's megabytes."""
    rng = np.random.default_rng(0)
    traits = torch.from_numpy(rng.standard_normal((n_items, rank), np.float32)) / n_items
    baskets = binary_matrix(np.arange(400) // 4, rng.integers(n_items, size=400), (100, n_items))
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        mean_gradient(traits, baskets)
        seconds.append(time.perf_counter() - started)
    return min(seconds), traits.nbytes / 1e6
