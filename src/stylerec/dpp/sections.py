"""A baseline for a shop whose baskets never mix its sections."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from stylerec.data.clicks import Clicks, binary_matrix, row_numbers
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender


@dataclass
class SectionPopularity(Recommender):
    """The best-sellers of the cart's section: the items that some chain of baskets links to it.

    `n_sections` counts those with more than a twentieth of the sales.
    """

    learns = ("section", "members", "n_sections")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        baskets, items = clicks.matrix, np.arange(len(clicks.items))
        firsts = baskets.indices[baskets.indptr[row_numbers(baskets)]]  # n links join n items
        links = binary_matrix(firsts, baskets.indices, (len(items), len(items)))
        count, self.section = connected_components(links)
        self.members = binary_matrix(items, self.section, (len(items), count))
        self.n_sections = int((clicks.counts @ self.members > clicks.matrix.nnz / 20).sum())

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        in_section = (histories @ self.members).toarray()[:, self.section] > 0
        return in_section + self.clicks.counts / (1 + len(self.clicks))
