"""Each way of steering a fitted recommender towards a style, behind one interface."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.errors import StyleRecError, check_name
from stylerec.recommenders.base import Recommender, top_lists
from stylerec.recommenders.top import as_ids
from stylerec.scr.feedback import one_hot
from stylerec.scr.model import SCR
from stylerec.scr.steering import Steered, guess_styles

TRAINED = ("rerank-trained", "steered")
ON_EASE = ("rerank-ease", "ours")  # the others need an SCR
METHODS = ("one-hot-dial", "rerank-text", "rerank", *TRAINED, *ON_EASE)


def interpolate(plain: np.ndarray, steered: np.ndarray, strength: float) -> np.ndarray:
    """0 leaves the scores alone, 1 is the method as it stands, and 2 doubles its change."""
    return plain + strength * (steered - plain)


def relative(scores: np.ndarray) -> np.ndarray:
    """Over the mean of each row's best 20, so that one strength suits short and long histories."""
    k = min(20, scores.shape[1])
    unit = np.partition(scores, -k, axis=1)[:, -k:].clip(min=0).mean(axis=1, keepdims=True)
    return scores / np.maximum(unit, 1e-9)


@dataclass
class Restyler:
    """`method` is one of `METHODS`. `strength` scales its effect, and may be changed after `fit`."""

    model: Recommender
    styles: list[str]
    method: str = "rerank"
    strength: float = 1.0
    learns = ("guesses", "trained")

    @property
    def needs_guesses(self) -> bool:
        return self.method in ("rerank", *TRAINED, *ON_EASE)

    def fit(self, labels: np.ndarray, guesses: np.ndarray | None = None) -> Self:
        """`labels` is the model's items × styles, with a row of zeros for an unlabelled item.

        `guesses` are those of `guess_styles`, if they are to hand. Those `ON_EASE` need them.
        """
        check_name(self.method, METHODS, "method")
        self.guesses: Any = guesses  # these two are None for a method that has no use for them
        self.trained: Any = None
        if self.method in ON_EASE and guesses is not None:
            return self
        model = self.model
        if self.method in ON_EASE or not isinstance(model, SCR) or not model.text_encoder:
            needs = "guesses" if self.method in ON_EASE else "an SCR with a text encoder"
            raise StyleRecError(f"The method {self.method} needs {needs}.")
        if self.method == "rerank-text":
            self.guesses = model.text_encoder.predict(model.text_encoder.vectors)
        elif self.needs_guesses and guesses is None:
            self.guesses = guess_styles(model.clicks.matrix, model.text_encoder.vectors, labels)
        if self.method in TRAINED:
            meaning = self.guesses if self.method == "steered" else 0 * self.guesses
            self.trained = Steered(model, meaning, epochs=-(-model.epochs // 2)).fit()
        return self

    def plain(self, histories: sparse.csr_array) -> np.ndarray:
        """The model's scores, in their order, on the scale on which the method adds to them."""
        scores = self.model.score(histories)
        if self.method == "ours":  # adding logarithms multiplies
            return np.log(relative(scores).clip(min=0) + 0.05)
        if self.method == "rerank-ease":
            return relative(scores)
        empty = np.diff(histories.indptr) == 0
        scores[empty] = np.log1p(scores[empty])  # counts of sales, on the scale of the others
        return scores

    def steer(self, histories: sparse.csr_array, plain: np.ndarray, wish: np.ndarray) -> np.ndarray:
        match self.method:
            case "one-hot-dial":
                assert isinstance(self.model, SCR)
                return self.model.inject(histories, wish)
            case "rerank" | "rerank-text":
                return plain + 3 * self.guesses @ wish
            case "rerank-trained":
                return self.trained.inject(histories, wish) + 3 * self.guesses @ wish
            case "rerank-ease":
                return plain + self.guesses @ wish
            case "ours":
                return plain + np.log(self.guesses @ wish + 0.1)
        return self.trained.inject(histories, wish)

    def score(self, histories: sparse.csr_array, style: str) -> np.ndarray:
        wish, plain = one_hot(self.styles, style), self.plain(histories)
        return interpolate(plain, self.steer(histories, plain, wish), self.strength)

    def recommend(
        self, users: Iterable[str], style: str, k: int = 20, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k items when she asks for `style`."""
        histories = self.model.clicks.of(as_ids(users))
        return top_lists(
            partial(self.score, style=style), histories, k, among, disliked=self.model.disliked
        )
