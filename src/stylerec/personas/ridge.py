"""Our last layer: the same KL loss, on a picture's likeness to each training picture."""

from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_limits

from stylerec.personas.features import Features, Layers
from stylerec.personas.metrics import best_temperature, kl, temperature_scaled
from stylerec.personas.targets import check_distributions

MAX_EXAMPLES = 2000  # every picture teaches, but each is compared with this many at most


@dataclass
class RidgeHead:
    """Kernel logistic regression, solved to its optimum. Nothing in it is random.

    The penalty and a temperature are those with the lowest validation KL.
    """

    penalties: tuple[float, ...] = (3e-2, 1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 5e-5, 2e-5)
    learns = ("spreads", "examples", "basis", "penalty", "temperature", "weights")

    def fit(self, train: Features, validation: Features) -> Self:
        targets, held_targets, fits = train.targets, validation.targets, []
        inputs, held_inputs = self._prepare(train.layers, targets), self._inputs(validation.layers)
        for penalty in self.penalties:
            weights = solve(inputs, targets, penalty)
            temperature = best_temperature(held_targets, held_inputs @ weights)
            loss = kl(held_targets, temperature_scaled(held_inputs @ weights, temperature)).mean()
            fits.append((loss, penalty, temperature, weights / temperature))
        _, self.penalty, self.temperature, self.weights = min(fits, key=lambda fit: fit[0])
        return self

    def refit(self, train: Features) -> Self:
        """A new head on other pictures, with the penalty and the temperature that `fit` chose."""
        inputs = (head := copy(self))._prepare(train.layers, train.targets)
        head.weights = solve(inputs, train.targets, self.penalty) / self.temperature
        return head

    def predict(self, layers: Layers) -> np.ndarray:
        """Log probabilities, pictures × personas."""
        return log_softmax(self._inputs(layers) @ self.weights, axis=1)

    def _prepare(self, train: Layers, targets: np.ndarray) -> np.ndarray:
        check_distributions(targets)
        some = [features[:: -(-len(targets) // MAX_EXAMPLES)] for features in train]
        self.spreads = [float(len(some) * _damped(f).var(axis=0).sum()) ** 0.5 + 1e-9 for f in some]
        self.examples = self._joined(some)
        strengths, directions = np.linalg.eigh(self._likeness(some))
        self.basis = directions[:, strengths > 1e-5] / np.sqrt(strengths[strengths > 1e-5])
        return self._inputs(train)

    def _joined(self, layers: Layers) -> np.ndarray:
        """The layers side by side, each with an equal say."""
        return np.hstack([_damped(f) / s for f, s in zip(layers, self.spreads, strict=True)])

    def _likeness(self, layers: Layers) -> np.ndarray:
        return rbf_kernel(self._joined(layers).astype(float), self.examples, gamma=0.35)

    def _inputs(self, layers: Layers) -> np.ndarray:
        parts = [slice(n, n + MAX_EXAMPLES) for n in range(0, len(layers[0]), MAX_EXAMPLES)]
        found = [self._likeness([f[part] for f in layers]) @ self.basis for part in parts]
        return np.column_stack([np.vstack(found), np.ones(len(layers[0]))])


def solve(inputs: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Minimise the mean KL plus `penalty` × the squared weights. The last input, a 1, goes free."""
    charge = penalty * np.r_[np.ones(inputs.shape[1] - 1), 0][:, None]
    unit = 1 / np.sqrt(0.1 * (inputs**2).mean(axis=0)[:, None] + 2 * charge)  # evens out the slopes

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = unit * flat.reshape(len(unit), -1)
        predicted = log_softmax(inputs @ weights, axis=1)
        gradient = inputs.T @ (np.exp(predicted) - targets) / len(inputs) + 2 * charge * weights
        loss = kl(targets, predicted).mean() + (charge * weights**2).sum()
        return loss, (unit * gradient).ravel()

    start = np.zeros(len(unit) * targets.shape[1])
    with threadpool_limits(1, "blas"):  # NumPy's threads and SciPy's would fight for the cores
        best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x
    return unit * best.reshape(len(unit), -1)


def _damped(features: np.ndarray) -> np.ndarray:
    """Square roots, so that a few strong activations do not decide every distance."""
    return np.sign(features) * np.sqrt(np.abs(features))
