"""Each way of steering a fitted SCR towards a style, behind one interface."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.cache import cached
from stylerec.parameters import check_name
from stylerec.recommenders.base import as_ids, top_lists
from stylerec.scr.feedback import one_hot
from stylerec.scr.injection import dial
from stylerec.scr.model import SCR
from stylerec.scr.steering import Steered, guess_styles

METHODS = ("one-hot-dial", "rerank-text", "rerank", "rerank-trained", "steered")


@dataclass
class Restyler:
    """`method` is one of `METHODS`. `strength` is its dial, and may be changed after `fit`."""

    model: SCR
    styles: list[str]
    method: str = "rerank"
    strength: float = 1.0

    def fit(self, labels: np.ndarray) -> Self:
        """`labels` is the model's items × styles, with a row of zeros for an unlabelled item."""
        check_name(self.method, METHODS, "method")
        model, encoder = self.model, self.model.encoder
        assert encoder, "a plain VAE has no styles"
        if self.method == "rerank-text":
            self.guesses = encoder.predict(encoder.vectors)
        elif self.method != "one-hot-dial":
            self.guesses = cached(guess_styles, model.clicks.matrix, encoder.vectors, labels)
        if self.method in ("steered", "rerank-trained"):
            meaning = self.guesses if self.method == "steered" else 0 * self.guesses
            self.trained = cached(Steered(model, meaning, epochs=-(-model.epochs // 2)).fit)
        return self

    def steer(
        self, histories: sparse.csr_array, plain: np.ndarray, request: np.ndarray
    ) -> np.ndarray:
        match self.method:
            case "one-hot-dial":
                return self.model.inject(histories, request)
            case "rerank" | "rerank-text":
                return plain + 3 * self.guesses @ request
            case "rerank-trained":
                return self.trained.inject(histories, request) + 3 * self.guesses @ request
        return self.trained.inject(histories, request)

    def score(self, histories: sparse.csr_array, style: str) -> np.ndarray:
        request, plain = one_hot(self.styles, style), self.model.score(histories)
        if (empty := np.diff(histories.indptr) == 0).any():
            plain[empty] = np.log1p(plain[empty])  # counts of sales, on the scale of the others
        return dial(plain, self.steer(histories, plain, request), self.strength)

    def recommend(
        self, users: Iterable[str], style: str, k: int = 20, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k items when she asks for `style`."""
        histories = self.model.clicks.of(as_ids(users))
        return top_lists(
            partial(self.score, style=style), histories, k, among, disliked=self.model.disliked
        )
