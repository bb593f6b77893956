"""Collective SLIM (Ning and Karypis, 2012): sparse item weights that rebuild clicks and words."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_limits

from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.ease import DENSE_ITEMS, gram_matrix
from stylerec.recommenders.top import top_items
from stylerec.training import progress
from stylerec.words import stems


@dataclass
class CollectiveSLIM(Recommender):
    """Minimises ½‖X − XW‖² + ½ text_weight ‖F − FW‖² + ½ ridge ‖W‖² + lasso ‖W‖₁.

    X holds the clicks and F the words' TF-IDF, with a column per item. W ≥ 0, with a zero diagonal.
    An item draws only on its nearest `neighbours` by cosine, which is SLIM's feature selection.
    """

    texts: list[str]
    text_weight: float = 10.0
    ridge: float = 30.0
    lasso: float = 0.5
    neighbours: int = 100
    max_items = DENSE_ITEMS
    learns = ("weights",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        if len(clicks.items) > self.max_items:
            raise StyleRecError(
                f"SLIM holds an items × items matrix, so takes at most {self.max_items:,} items, "
                f"not {len(clicks.items):,}. Filter out the rare ones, or use EASE."
            )
        gram = gram_matrix(clicks.matrix)
        if self.text_weight and any(map(stems, self.texts)):
            words = TfidfVectorizer(analyzer=stems, dtype=np.float32).fit_transform(self.texts)
            gram += self.text_weight * gram_matrix(words.T)
        lengths, columns = np.sqrt(gram.diagonal()) + 1e-9, []
        with threadpool_limits(1):  # thousands of tiny problems
            for item in progress(len(gram), "collective SLIM"):
                likeness = gram[item] / lengths
                likeness[item] = -1
                near = top_items(likeness[None], min(self.neighbours, len(gram) - 1))[0]
                columns.append((near, self._regress(gram, item, near)))
        rows, weights = map(np.concatenate, zip(*columns, strict=True))
        starts = np.arange(len(gram) + 1) * len(near)
        self.weights = sparse.csc_array((weights, rows, starts), shape=gram.shape).tocsr()
        self.weights.eliminate_zeros()

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return (histories @ self.weights).toarray()

    def _regress(self, gram: np.ndarray, item: int, near: np.ndarray) -> np.ndarray:
        """For weights that are not negative the lasso is linear, so this is least squares."""
        root = linalg.cholesky(gram[np.ix_(near, near)] + self.ridge * np.eye(len(near)))
        target = linalg.solve_triangular(root, gram[item, near] - self.lasso, trans="T")
        return optimize.nnls(root, target)[0]
