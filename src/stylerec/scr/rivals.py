"""The text encoder's rivals. The paper's two get its training examples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression

from stylerec.scr.auc import StyleAUC
from stylerec.scr.content import training_samples

PENALTIES = (1e-1, 3e-2, 1e-2, 3e-3)


@dataclass
class Linear:
    """One logistic regression per style, with the penalty that does best on `validation`."""

    validation: StyleAUC
    seed: int = 0

    def fit(self, histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> Self:
        inputs, targets = training_samples(
            histories, vectors, labels, self.seed, strict=self.validation.strict
        )
        path = np.zeros((len(PENALTIES), inputs.shape[1], targets.shape[1]))
        for style in np.flatnonzero(np.ptp(targets, axis=0)):
            model = LogisticRegression(max_iter=500, tol=1e-3, warm_start=True)
            for weights, penalty in zip(path, PENALTIES, strict=True):
                model.set_params(alpha=penalty * len(inputs)).fit(inputs, targets[:, style])
                weights[:, style] = model.coef_[0]
        aucs = []
        for weights in path:
            self.weights = weights
            aucs.append(np.nanmean(self.validation.by_style([self], vectors)))
        self.weights = path[np.argmax(aucs)]
        return self

    def predict(self, content: np.ndarray) -> np.ndarray:
        return content @ self.weights  # AUC needs the order alone


class MeanGuess:
    """For items whose vectors are already guesses of their styles."""

    def predict(self, content: np.ndarray) -> np.ndarray:
        return content


@dataclass
class Forest:
    """Trees of unlimited depth, each grown on its own draw of the examples.

    On targets of 0 and 1, a regression tree makes the splits of a Gini classification tree.
    """

    n_trees: int = 300
    examples_per_tree: int = 10_000
    seed: int = 0

    def fit(self, histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> Self:
        inputs, targets = training_samples(histories, vectors, labels, self.seed)
        self.forest = RandomForestRegressor(
            self.n_trees,
            max_features="sqrt",
            max_samples=min(self.examples_per_tree, len(inputs)),
            random_state=self.seed,
            n_jobs=-1,
        ).fit(inputs, targets)
        return self

    def predict(self, content: np.ndarray) -> np.ndarray:
        return self.forest.predict(content)
