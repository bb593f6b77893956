"""What a frozen network makes of some pictures. Kept, it lets a last layer train in seconds."""

from dataclasses import dataclass

import numpy as np

type Layers = list[np.ndarray]  # pictures × features, for one or more layers of a network


@dataclass(frozen=True)
class Features:
    """What every persona head learns from."""

    views: list[Layers]  # view 0 is the unchanged picture, and the others are shifted copies
    targets: np.ndarray  # pictures × personas

    @property
    def layers(self) -> Layers:
        return self.views[0]

    @property
    def last(self) -> np.ndarray:
        return self.layers[-1]

    def unshifted(self) -> Features:
        return Features(self.views[:1], self.targets)

    def rows(self, chosen: np.ndarray) -> Features:
        views = [[layer[chosen] for layer in view] for view in self.views]
        return Features(views, self.targets[chosen])


def most_alike(features: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """For each query row, the k other rows whose features point most nearly the same way."""
    centred = features - features.mean(axis=0)
    directions = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)
    cosines = directions[queries] @ directions.T
    cosines[np.arange(len(queries)), queries] = -np.inf  # a picture is not its own neighbour
    return np.argsort(-cosines, axis=1, kind="stable")[:, : min(k, len(features) - 1)]
