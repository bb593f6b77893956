"""The one interface of everything that scores items for requests, and the simple matchers."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.pairs import Pairs


class Matcher:
    frozen: FrozenEncoder | None = None  # the encoder whose vectors it reads, if any

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        """Learn from `train`. A model trained in epochs keeps the one best on `validation`."""
        return self

    def score(self, pairs: Pairs) -> np.ndarray:
        """Requests × items, with higher for better. `pairs.right` gives only the shape."""
        raise NotImplementedError


@dataclass
class RandomMatcher(Matcher):
    seed: int = 0

    def score(self, pairs: Pairs) -> np.ndarray:
        return np.random.default_rng(self.seed).random(pairs.right.shape, dtype=np.float32)


@dataclass
class BM25(Matcher):
    def score(self, pairs: Pairs) -> np.ndarray:
        return bm25_scores(pairs.requests, pairs.texts)


@dataclass
class Remembering(Matcher):
    """All that it learns is the training pairs themselves."""

    learns = ("train",)

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        self.train = train
        return self


class PopularMatcher(Remembering):
    def score(self, pairs: Pairs) -> np.ndarray:
        """The log of 1 + the training requests that each item answered, whatever is asked now."""
        counts = [len(requests) for requests in self.train.history(pairs.items)]
        return np.broadcast_to(np.log1p(counts), pairs.right.shape)


class ExpandedBM25(Remembering):
    def score(self, pairs: Pairs) -> np.ndarray:
        return bm25_scores(pairs.requests, self.expanded(pairs))

    def expanded(self, pairs: Pairs) -> list[str]:
        """Document expansion: each item's text, then the training requests that it answered."""
        pasts = zip(pairs.texts, self.train.history(pairs.items), strict=True)
        return [" ".join([text, *requests]) for text, requests in pasts]


@dataclass
class ZeroShot(Matcher):
    frozen: FrozenEncoder = field()

    def score(self, pairs: Pairs) -> np.ndarray:
        return self.frozen.vectors(pairs.requests) @ self.frozen.vectors(pairs.texts).T
