"""The one interface of everything that scores items for requests, and the simple matchers."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stylerec.whisper.bm25 import bm25_index
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.indexes import Index, dot_index, few_at_once
from stylerec.whisper.pairs import Pairs


class Matcher:
    frozen: FrozenEncoder | None = None  # the encoder whose vectors it reads, if any

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        """Learn from `train`. A model trained in epochs keeps the one best on `validation`."""
        return self

    def score(self, pairs: Pairs) -> np.ndarray:
        """Requests × items, with higher for better. `pairs.right` gives only the shape."""
        raise NotImplementedError

    def index(self, catalogue: Pairs) -> Index:
        """The scores of any requests against this catalogue."""
        return lambda asked: self.score(catalogue.asking(asked))


class Indexed(Matcher):
    """A matcher whose `index` does the work that depends on the catalogue alone, just once."""

    def index(self, catalogue: Pairs) -> Index:
        raise NotImplementedError

    def score(self, pairs: Pairs) -> np.ndarray:
        return self.index(pairs)(pairs.requests)


@dataclass
class RandomMatcher(Matcher):
    seed: int = 0

    def score(self, pairs: Pairs) -> np.ndarray:
        return np.random.default_rng(self.seed).random(pairs.right.shape, dtype=np.float32)


@dataclass
class BM25(Indexed):
    def index(self, catalogue: Pairs) -> Index:
        return few_at_once(bm25_index(catalogue.texts), len(catalogue.texts))


@dataclass
class Remembering(Indexed):
    """All that it learns is the training pairs themselves."""

    learns = ("train",)

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        self.train = train
        return self


class PopularMatcher(Remembering):
    def index(self, catalogue: Pairs) -> Index:
        """The log of 1 + the training requests that each item answered, whatever is asked now."""
        row = np.log1p([len(requests) for requests in self.train.history(catalogue.items)])
        return lambda asked: np.broadcast_to(row, (len(asked), len(row)))


class ExpandedBM25(Remembering):
    def index(self, catalogue: Pairs) -> Index:
        return few_at_once(bm25_index(self.expanded(catalogue)), len(catalogue.texts))

    def expanded(self, pairs: Pairs) -> list[str]:
        """Document expansion: each item's text, then the training requests that it answered."""
        pasts = zip(pairs.texts, self.train.history(pairs.items), strict=True)
        return [" ".join([text, *requests]) for text, requests in pasts]


@dataclass
class ZeroShot(Indexed):
    frozen: FrozenEncoder = field()

    def index(self, catalogue: Pairs) -> Index:
        return dot_index(lambda texts, _: self.frozen.vectors(texts), catalogue.texts)
