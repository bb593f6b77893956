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
            als = AlternatingLeastSquares(
                self.factors, self.penalty, self.confidence, random_state=self.seed
            )
            als.fit(_for_implicit(clicks.matrix), show_progress=False)
        self.item_factors = als.item_factors
        blank = self.item_factors.T @ self.item_factors + self.penalty * np.eye(self.factors)
        self.solved = self.item_factors @ np.linalg.pinv(blank, hermitian=True).astype(np.float32)

    def user_factors(self, histories: sparse.csr_array) -> np.ndarray:
        """The exact fit. By Woodbury's identity, a short history needs only a small system."""
        found, extra = np.zeros((histories.shape[0], self.factors), np.float32), self.confidence - 1
        with threadpool_limits(1, "blas"):
            for row, items in zip(
                found, np.split(histories.indices, histories.indptr[1:-1]), strict=False
            ):
                hers, solved = self.item_factors[items], self.solved[items]
                if len(items) < self.factors:
                    system = np.eye(len(items)) + extra * hers @ solved.T
                    row[:] = (
                        np.linalg.solve(system, np.ones(len(items))).astype(np.float32) @ solved
                    )
                else:
                    system = np.eye(self.factors) + extra * solved.T @ hers
                    row[:] = np.linalg.solve(system, solved.sum(axis=0))
        return self.confidence * found

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return self.user_factors(histories) @ self.item_factors.T


def _for_implicit(matrix: sparse.csr_array) -> sparse.csr_matrix:
    layout = (matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return sparse.csr_matrix((matrix.data.astype(np.float32), *layout), shape=matrix.shape)
