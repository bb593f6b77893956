"""Matrix factorisation for implicit feedback, from the `implicit` library."""

from dataclasses import dataclass

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from threadpoolctl import threadpool_limits

from stylerec.data.clicks import Clicks
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender


@dataclass
class IALS(Recommender):
    """Hu, Koren and Volinsky (2008). A history gets its user vector by one least-squares fit."""

    factors: int = 64
    penalty: float = 30.0
    confidence: float = 3.0  # the weight of a click, where a non-click has 1
    seed: int = 0

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        with threadpool_limits(1, "blas"):  # implicit runs its own threads
            self.als = AlternatingLeastSquares(
                self.factors, self.penalty, self.confidence, random_state=self.seed
            )
            self.als.fit(_for_implicit(clicks.matrix), show_progress=False)

    @property
    def item_factors(self) -> np.ndarray:
        return self.als.item_factors

    def user_factors(self, histories: sparse.csr_array) -> np.ndarray:
        with threadpool_limits(1, "blas"):
            return self.als.recalculate_user(
                np.arange(histories.shape[0]), _for_implicit(histories)
            )

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return self.user_factors(histories) @ self.item_factors.T


def _for_implicit(matrix: sparse.csr_array) -> sparse.csr_matrix:
    layout = (matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return sparse.csr_matrix((matrix.data.astype(np.float32), *layout), shape=matrix.shape)
