"""Each way of steering a fitted SCR towards a style, behind one interface."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.errors import check_name
from stylerec.recommenders.base import top_lists
from stylerec.recommenders.top import as_ids
from stylerec.scr.feedback import one_hot
from stylerec.scr.model import SCR
from stylerec.scr.steering import Steered, guess_styles

TRAINED = ("rerank-trained", "steered")
METHODS = ("one-hot-dial", "rerank-text", "rerank", *TRAINED)


def interpolate(plain: np.ndarray, steered: np.ndarray, strength: float) -> np.ndarray:
    """0 leaves the scores alone, 1 is the method as it stands, and 2 doubles its change."""
    return plain + strength * (steered - plain)


@dataclass
class Restyler:
    """`method` is one of `METHODS`. `strength` scales its effect, and may be changed after `fit`."""

    model: SCR
    styles: list[str]
    method: str = "rerank"
    strength: float = 1.0
    learns = ("guesses", "trained")

    @property
    def needs_guesses(self) -> bool:
        return self.method in ("rerank", *TRAINED)

    def fit(self, labels: np.ndarray, guesses: np.ndarray | None = None) -> Self:
        """`labels` is the model's items × styles, with a row of zeros for an unlabelled item.

        `guesses` are those of `guess_styles`, if they are to hand.
        """
        check_name(self.method, METHODS, "method")
        model, text_encoder = self.model, self.model.text_encoder
        assert text_encoder, "a plain VAE has no styles"
        self.guesses: Any = guesses  # these two are None for a method that has no use for them
        self.trained: Any = None
        if self.method == "rerank-text":
            self.guesses = text_encoder.predict(text_encoder.vectors)
        elif self.needs_guesses and guesses is None:
            self.guesses = guess_styles(model.clicks.matrix, text_encoder.vectors, labels)
        if self.method in TRAINED:
            meaning = self.guesses if self.method == "steered" else 0 * self.guesses
            self.trained = Steered(model, meaning, epochs=-(-model.epochs // 2)).fit()
        return self

    def steer(self, histories: sparse.csr_array, plain: np.ndarray, wish: np.ndarray) -> np.ndarray:
        match self.method:
            case "one-hot-dial":
                return self.model.inject(histories, wish)
            case "rerank" | "rerank-text":
                return plain + 3 * self.guesses @ wish
            case "rerank-trained":
                return self.trained.inject(histories, wish) + 3 * self.guesses @ wish
        return self.trained.inject(histories, wish)

    def score(self, histories: sparse.csr_array, style: str) -> np.ndarray:
        wish, plain = one_hot(self.styles, style), self.model.score(histories)
        if (empty := np.diff(histories.indptr) == 0).any():
            plain[empty] = np.log1p(plain[empty])  # counts of sales, on the scale of the others
        return interpolate(plain, self.steer(histories, plain, wish), self.strength)

    def recommend(
        self, users: Iterable[str], style: str, k: int = 20, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k items when she asks for `style`."""
        histories = self.model.clicks.of(as_ids(users))
        return top_lists(
            partial(self.score, style=style), histories, k, among, disliked=self.model.disliked
        )
