"""A logistic factorisation, which stands in for RecoMF among the DPP's rivals."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, softplus

from stylerec.compute import seeded
from stylerec.data.clicks import Clicks
from stylerec.evaluation.splits import HeldOut, hide
from stylerec.recommenders.base import Recommender
from stylerec.training import progress

NEGATIVES = 256


@dataclass
class LogisticFactors(Recommender):
    """The chance that an item belongs with a cart is sigmoid(cart's vector · item's + bias).

    A cart's vector is built from its items', so a new cart needs no fitting. Training hides an item
    of each basket as the yes, and draws random items as the noes.
    """

    factors: int = 32
    penalty: float = 1.0
    steps: int = 500
    batch_size: int = 2000
    seed: int = 0
    learns = ("in_cart", "offered", "bias")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        rng, n_items = np.random.default_rng(self.seed), len(clicks.items)
        with seeded(self.seed):
            self.in_cart, self.offered = map(
                nn.Parameter, torch.randn(2, n_items, self.factors) / 20
            )
        odds = (clicks.counts + 0.5) / (clicks.counts + 0.5).mean()
        self.bias = nn.Parameter(torch.tensor(odds).log().float())
        groups: list[dict] = [
            {"params": [self.in_cart, self.offered]},
            {"params": [self.bias], "lr": 0.003},
        ]
        optimiser = torch.optim.Adam(groups, 0.03, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, self.steps)
        usable = np.flatnonzero(clicks.sizes)
        for _ in progress(self.steps, "LogisticFactors"):
            drawn = clicks.matrix[rng.choice(usable, self.batch_size)]
            batch = hide(Clicks(drawn, clicks.users, clicks.items), 0, int(rng.integers(2**31)))
            carts = self._carts(batch.shown.matrix)
            yes, no = batch.hidden.indices, rng.permutation(n_items)[:NEGATIVES]
            for_yes = (carts * _rows(self.offered, yes)).sum(dim=1) + _rows(self.bias, yes)
            for_no = carts @ _rows(self.offered, no).T + _rows(self.bias, no)
            size = self.in_cart.square().sum() + self.offered.square().sum()
            loss = softplus(-for_yes).mean() + softplus(for_no).mean()
            optimiser.zero_grad()
            (loss + self.penalty * size / 2 / clicks.matrix.nnz).backward()
            optimiser.step()
            schedule.step()

    @torch.no_grad()
    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return torch.addmm(self.bias, self._carts(histories), self.offered.T).numpy()

    def _carts(self, carts: sparse.csr_array) -> Tensor:
        items, starts = (torch.tensor(a).long() for a in (carts.indices, carts.indptr[:-1]))
        return embedding_bag(items, self.in_cart, starts, mode="mean")


def _rows(table: Tensor, numbers: np.ndarray) -> Tensor:
    return table.index_select(0, torch.tensor(numbers))
