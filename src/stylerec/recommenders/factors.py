"""Matrix factorisation for implicit feedback."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from threadpoolctl import ThreadpoolController

from stylerec.data.clicks import Clicks, by_row
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.als import factorise
from stylerec.recommenders.base import Recommender

THREADS = ThreadpoolController()  # finding the pools is slow, so it is done once


@dataclass
class IALS(Recommender):
    """Hu, Koren and Volinsky (2008). A history gets its user vector by one least-squares fit."""

    factors: int = 64
    penalty: float = 30.0
    confidence: float = 3.0  # the weight of a click, where a non-click has 1
    seed: int = 0
    learns = ("item_factors", "solved")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        settings = (self.factors, self.penalty, self.confidence, self.seed)
        if not (self.factors >= 1 and self.penalty >= 0 and self.confidence >= 0):
            raise StyleRecError(f"{self} needs 1 factor or more, and no negative setting.")
        self.item_factors = factorise(clicks.matrix, *settings)
        if not np.isfinite(np.square(self.item_factors).sum()):
            raise StyleRecError("iALS diverged. Raise its penalty, or use fewer factors.")
        blank = self.item_factors.T @ self.item_factors + self.penalty * np.eye(self.factors)
        self.solved = self.item_factors @ np.linalg.pinv(blank, hermitian=True).astype(np.float32)

    def user_factors(self, histories: sparse.csr_array) -> np.ndarray:
        """The exact fit. By Woodbury's identity, a short history needs only a small system."""
        found, extra = np.zeros((histories.shape[0], self.factors), np.float32), self.confidence - 1
        identity = np.eye(self.factors, dtype=np.float32)
        ones = np.ones(self.factors, np.float32)
        with THREADS.limit(limits=1, user_api="blas"):
            for row, items in zip(found, by_row(histories), strict=True):
                hers, solved = self.item_factors.take(items, 0), self.solved.take(items, 0)
                if (n := len(items)) >= self.factors:
                    row[:] = _solve(identity + extra * (solved.T @ hers), solved.sum(axis=0))
                elif n:
                    row[:] = _solve(identity[:n, :n] + extra * (hers @ solved.T), ones[:n]) @ solved
        return self.confidence * found

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return self.user_factors(histories) @ self.item_factors.T


def _solve(system: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """`np.linalg.solve`, without the checks and conversions that outweigh a small system."""
    *_, solution, singular = lapack.sgesv(system, wanted)
    if singular:
        raise StyleRecError("iALS cannot fit this history. Raise its penalty or its confidence.")
    return solution
