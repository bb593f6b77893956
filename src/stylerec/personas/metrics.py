"""How close predicted distributions are to people's. Predictions are log probabilities."""

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, xlogy


def kl(targets: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Each picture's KL divergence, in nats: 0 for a perfect match."""
    return (xlogy(targets, targets) - targets * predicted).sum(axis=1)


def top_k(targets: np.ndarray, predicted: np.ndarray, k: int) -> np.ndarray:
    """1 where people's leading persona is among the model's first k. The first wins a tie."""
    leading = np.argsort(-predicted, axis=1, kind="stable")[:, :k]
    return (leading == targets.argmax(axis=1)[:, None]).any(axis=1).astype(float)


def temperature_scaled(predicted: np.ndarray, temperature: float) -> np.ndarray:
    """Softer predictions for a temperature above 1, sharper below. Their order does not change."""
    return log_softmax(predicted / temperature, axis=1)


def best_temperature(targets: np.ndarray, predicted: np.ndarray) -> float:
    def loss(log_temperature: float) -> float:
        return kl(targets, temperature_scaled(predicted, np.exp(log_temperature))).mean()

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))


def calibration(targets: np.ndarray, predicted: np.ndarray) -> pd.DataFrame:
    """In each tenth of the scale: the mean predicted share, and the mean share that people gave."""
    pairs = pd.DataFrame({"predicted": np.exp(predicted).ravel(), "people": targets.ravel()})
    return pairs.groupby(np.minimum(pairs["predicted"] // 0.1, 9)).mean()
