"""Runs the frozen network once over each picture, so that training a last layer takes seconds."""

from dataclasses import dataclass

import numpy as np

from stylerec.cache import cached
from stylerec.data.shop import Shop
from stylerec.evaluation.splits import Split
from stylerec.personas.backbones import Backbone
from stylerec.personas.data import Labelled
from stylerec.personas.head import Examples
from stylerec.personas.pictures import augment, squares


@dataclass(frozen=True)
class Seen:
    """Some labelled pictures as a network sees them."""

    views: list[list[np.ndarray]]  # by view, then by layer; view 0 is the unchanged picture
    targets: np.ndarray

    @property
    def layers(self) -> list[np.ndarray]:
        return self.views[0]

    @property
    def last(self) -> np.ndarray:
        return self.layers[-1]

    def examples(self, layer: int = -1) -> Examples:
        return Examples(np.stack([view[layer] for view in self.views]), self.targets)

    def rows(self, chosen: np.ndarray) -> Seen:
        views = [[layer[chosen] for layer in view] for view in self.views]
        return Seen(views, self.targets[chosen])


def look(backbone: Backbone, shop: Shop, labelled: Labelled, n_views: int = 1) -> Seen:
    """The features of each picture, and of `n_views` − 1 randomly shifted copies."""
    pictures = squares(map(shop.picture, labelled.ids), backbone.size)
    views = [augment(pictures, view) if view else pictures for view in range(n_views)]
    return Seen([cached(backbone.layers, view) for view in views], labelled.targets)


def look_at_split(
    backbone: Backbone, shop: Shop, split: Split[Labelled, Labelled], n_views: int = 1
) -> Split[Seen, Seen]:
    held_out = (look(backbone, shop, part) for part in (split.validation, split.test))
    return Split(look(backbone, shop, split.train, n_views), *held_out)


def most_alike(features: np.ndarray, queries: np.ndarray, k: int) -> np.ndarray:
    """For each query row, the k other rows whose features point most nearly the same way."""
    centred = features - features.mean(axis=0)
    directions = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-12)
    cosines = directions[queries] @ directions.T
    cosines[np.arange(len(queries)), queries] = -np.inf  # a picture is not its own neighbour
    return np.argsort(-cosines, axis=1, kind="stable")[:, : min(k, len(features) - 1)]
