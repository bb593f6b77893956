"""Measures what steering a list towards a style does to it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import top_matrix
from stylerec.scr.content import average
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

# From histories and the keyword `style`, a style's number, to scores.
Steering = Callable[..., np.ndarray]


class Outcome(NamedTuple):
    """Users × the style asked for, about each user's top 20."""

    presence: np.ndarray  # the share of the list that truly has that style
    ndcg: np.ndarray  # against the user's hidden items, of whatever style
    profile: np.ndarray  # × styles: what the text encoder reads from five items of the list


def rerank(model: SCR, weight: float, histories: sparse.csr_array, style: int) -> np.ndarray:
    """Leave the model alone, and give each item a bonus for its predicted chance of the style."""
    assert model.encoder is not None
    chances = model.encoder.predict(model.encoder.vectors)  # each item, read on its own
    return model.score(histories) + weight * chances[:, style]


def measure(steer: Steering, users: HeldOut, labels: np.ndarray, encoder: TextEncoder) -> Outcome:
    """Ask every user's list for every style in turn."""
    outcomes = []
    for style in range(labels.shape[1]):
        score = partial(steer, style=style)
        lists = top_matrix(score, users.shown, 20)
        relevance = ndcg(rank_hidden(score, users), 20)
        outcomes.append((average(lists, labels)[:, style], relevance, encoder.profiles(lists)))
    return Outcome(*(np.stack(parts, axis=1) for parts in zip(*outcomes, strict=True)))
