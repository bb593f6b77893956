"""Judges a style predictor on made-up users whose items' labels it never saw."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from stylerec.evaluation.intervals import Estimate, bootstrap
from stylerec.scr.content import labelled_samples, training_samples
from stylerec.scr.data import StyleData

Predictor = Callable[[np.ndarray], np.ndarray]  # averaged item vectors to a score per style


def logistic_regression(
    histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray, strength: float, seed: int
) -> Predictor:
    """The paper's baseline: one linear model per style, on the text encoder's training data."""
    inputs, targets = training_samples(histories, vectors, labels, seed)
    weights = np.zeros((inputs.shape[1], targets.shape[1]))
    for style, target in enumerate(targets.T):
        if target.min() < target.max():
            model = LogisticRegression(C=1 / (strength * len(inputs)), max_iter=500)
            weights[:, style] = model.fit(inputs, target).coef_[0]
    return lambda content: content @ weights  # AUC needs the order alone


def tuned_linear(study: StyleData, vectors: np.ndarray, seed: int) -> Predictor:
    """Logistic regression with the penalty that does best on the validation users and items."""
    known = (study.users.train.matrix, vectors, study.labels_of("train"))
    unseen = (study.users.validation.whole().matrix, vectors, study.labels_of("validation"))
    models = [logistic_regression(*known, strength, seed) for strength in (1e-4, 1e-3, 1e-2, 1e-1)]
    return max(models, key=lambda model: np.nanmean(auc_by_style([model], *unseen)))


def auc_by_style(
    predictors: list[Predictor],
    histories: sparse.csr_array,
    vectors: np.ndarray,
    labels: np.ndarray,
) -> np.ndarray:
    """Each style's AUC, averaged over the predictors. NaN where every user has it, or none has."""
    inputs, targets = labelled_samples(histories, vectors, labels, seed=0)
    aucs, scores = np.full(targets.shape[1], np.nan), [predict(inputs) for predict in predictors]
    for style, target in enumerate(targets.T):
        if target.min() < target.max():
            aucs[style] = np.mean([roc_auc_score(target, found[:, style]) for found in scores])
    return aucs


def mean_auc(
    predictors: list[Predictor],
    histories: sparse.csr_array,
    vectors: np.ndarray,
    labels: np.ndarray,
    minus: list[Predictor] | None = None,
) -> Estimate:
    """The mean AUC over styles, or its paired difference from that of `minus`.

    Made-up users share items, so they are not independent cases. The bootstrap redraws the items
    instead, and makes up the users afresh each time.
    """

    def statistic(items: np.ndarray) -> float:
        drawn = (histories[:, items], vectors[items], labels[items])
        rival = 0 if minus is None else auc_by_style(minus, *drawn)
        return float(np.nanmean(auc_by_style(predictors, *drawn) - rival))

    return bootstrap(statistic, np.flatnonzero(labels.any(axis=1)), resamples=200, centre=True)
