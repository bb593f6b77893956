"""How close predicted distributions are to people's. Predictions are log probabilities."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, xlogy

from stylerec.evaluation.results import Results


def kl(targets: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each picture's KL divergence, in nats: 0 for a perfect match."""
    return (xlogy(targets, targets) - targets * predicted).sum(axis=1)


def top_k(targets: np.ndarray, predicted: np.ndarray, k: int) -> np.ndarray:
    """1 where people's leading persona is among the model's first k. The first wins a tie."""
    leading = np.argsort(-predicted, axis=1, kind="stable")[:, :k]
    return (leading == targets.argmax(axis=1)[:, None]).any(axis=1).astype(float)


def record(
    results: Results,
    dataset: str,
    targets: np.ndarray,
    models: Mapping[str, Sequence[np.ndarray]],
    setting: str = "",
) -> None:
    """Add `kl`, `top1` and `top2` for each model, from its predictions with each seed."""
    for model, runs in models.items():
        results.add(dataset, model, "kl", [kl(targets, run) for run in runs], setting)
        for k in (1, 2):
            results.add(
                dataset, model, f"top{k}", [top_k(targets, run, k) for run in runs], setting
            )


def cooled(predicted: np.ndarray, temperature: float) -> np.ndarray:
    """Softer predictions for a temperature above 1, sharper below. Their order does not change."""
    return log_softmax(predicted / temperature, axis=1)


def best_temperature(targets: np.ndarray, predicted: np.ndarray) -> float:
    def loss(log_temperature: float) -> float:
        return kl(targets, cooled(predicted, np.exp(log_temperature))).mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))


def calibration(targets: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """In each tenth of the scale: the mean predicted share, and the mean share that people gave."""
    pairs = pd.DataFrame({"predicted": np.exp(predicted).ravel(), "people": targets.ravel()})
    return pairs.groupby(np.minimum(pairs["predicted"] // 0.1, 9)).mean()
