"""The predictions that a persona model is compared with. All are log probabilities."""

from collections.abc import Sequence

import numpy as np

from stylerec.cache import cached
from stylerec.evaluation.splits import Split
from stylerec.personas.features import Seen
from stylerec.personas.head import Head
from stylerec.personas.metrics import best_temperature, cooled, kl
from stylerec.personas.ridge import RidgeHead
from stylerec.personas.targets import draw_panel, majority, shares


def prior(targets: np.ndarray, n_pictures: int) -> np.ndarray:
    """The training pictures' average, for every picture. One flat picture keeps it above zero."""
    total = targets.sum(axis=0) + 1 / targets.shape[1]
    return np.tile(np.log(total / total.sum()), (n_pictures, 1))


def fit_ridge(seen: Split[Seen, Seen]) -> RidgeHead:
    train, held = seen.train, seen.validation
    return cached(RidgeHead().fit, train.layers, train.targets, held.layers, held.targets)


def ridge(seen: Split[Seen, Seen]) -> np.ndarray:
    return fit_ridge(seen).predict(seen.test.layers)


def majority_vote(heads: Sequence[Head], seen: Split[Seen, Seen]) -> dict[str, list[np.ndarray]]:
    """Train each head on the leading persona alone. Then soften it too, on validation."""
    hard = seen.train.examples()._replace(targets=majority(seen.train.targets))
    found: dict[str, list[np.ndarray]] = {"hard": [], "hard-temperature": []}
    for head in heads:
        head = cached(head.fit, hard, seen.validation.examples())
        temperature = best_temperature(seen.validation.targets, head.predict(seen.validation.last))
        found["hard"].append(head.predict(seen.test.last))
        found["hard-temperature"].append(cooled(found["hard"][-1], temperature))
    return found


def panel(
    votes: np.ndarray, validation_votes: np.ndarray, size: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """People as a model: `size` of a picture's voters predict how the others vote.

    Returns which pictures have other voters, those voters' shares, and the panel's predictions.
    A persona with no vote gets a small share, whose size is chosen on `validation_votes`.
    """

    def predict(votes: np.ndarray, spare: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        usable = votes.sum(axis=1) > size
        drawn = draw_panel(votes, size, seed)[usable]
        return usable, shares(votes[usable] - drawn), np.log(shares(drawn + spare))

    spares = (0.01, 0.03, 0.06, 0.1, 0.3, 1.0)
    return predict(votes, min(spares, key=lambda s: kl(*predict(validation_votes, s)[1:]).sum()))
