"""Brings a costly DPP to a large catalogue."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.dpp.base import Determinantal
from stylerec.dpp.kernel import as_chances
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import CoOccurrence


def learnable(baskets: Clicks, largest: int) -> Clicks:
    return baskets.rows((baskets.sizes >= 2) & (baskets.sizes <= largest))


@dataclass
class LongTail(Recommender):
    """Co-occurrence gives every item a chance. The DPP then shares out that of the commonest afresh."""

    model: Determinantal
    n_items: int = 1000
    learns = ("counter", "columns")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        head = learnable(clicks.commonest(self.n_items), self.model.rank)
        self.model = replace(self.model).fit(head)
        self.beside(CoOccurrence().fit(clicks))

    def beside(self, counter: CoOccurrence) -> Self:
        """Make it ready to use, where the DPP and the counter have both been fitted."""
        self.counter, self.clicks, self.disliked = counter, counter.clicks, None
        self.columns = self.clicks.items.get_indexer(self.model.clicks.items)
        return self

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        chances = as_chances(torch.from_numpy(self.counter.score(histories)), histories).numpy()
        carts = histories[:, self.columns].sorted_indices()
        sizes = np.diff(carts.indptr)
        rows = np.flatnonzero((sizes > 0) & (sizes < self.model.rank))  # it cannot judge the rest
        block = np.ix_(rows, self.columns)
        chances[block] = chances[block].sum(axis=1, keepdims=True) * self.model.score(carts[rows])
        return chances
