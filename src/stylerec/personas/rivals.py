"""The predictions that a persona model is compared with. All are log probabilities."""

import numpy as np

from stylerec.personas.metrics import kl
from stylerec.personas.targets import draw_panel, shares


def mean_target(targets: np.ndarray, n_pictures: int) -> np.ndarray:
    """The training pictures' average, for every picture. One flat picture keeps it above zero."""
    total = targets.sum(axis=0) + 1 / targets.shape[1]
    return np.tile(np.log(total / total.sum()), (n_pictures, 1))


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
