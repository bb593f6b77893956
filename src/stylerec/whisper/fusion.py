"""Signals that need no network, and a weighted sum of any signals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse

from stylerec.errors import StyleRecError
from stylerec.whisper.bm25 import bm25_index
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.indexes import Index, few_at_once, letter_index
from stylerec.whisper.matchers import ExpandedBM25, Matcher, PopularMatcher, Remembering
from stylerec.whisper.pairs import Pairs

MAX_SCORES = 20_000_000  # of one signal, when its weight is learnt
# Every seed needs the same plain indexes, so the latest are kept while their training pairs exist.
_PLAIN = WeakKeyDictionary[Pairs, tuple[object, dict[str, Index]]]()


@dataclass
class Fusion(Remembering):
    """Some fitted matchers' scores, plus the plain signals. Validation gives the weights."""

    parts: dict[str, Matcher]
    weights: dict[str, float] | None = None

    @property
    def frozen(self) -> FrozenEncoder | None:  # type: ignore[override]
        return next((part.frozen for part in self.parts.values() if part.frozen), None)

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        self.weights = self.weights or self.best_weights(train, validation)
        return super().fit(train)

    def index(self, catalogue: Pairs) -> Index:
        assert self.weights
        indexes, weights = dict(self._indexes(catalogue, self.train)), self.weights
        return few_at_once(
            lambda asked: np.asarray(sum(w * indexes[name](asked) for name, w in weights.items())),
            len(catalogue.items),
        )

    def best_weights(self, train: Pairs, validation: Pairs | None) -> dict[str, float]:
        if validation is None:
            raise StyleRecError("A fusion needs validation pairs, or its weights.")
        some = slice(None, None, 1 + len(validation.requests) * len(validation.items) // MAX_SCORES)
        asked, right = validation.requests[some], validation.right[some]
        names = [*self.parts, *plain_indexes(validation, train)]
        # torch aligns its memory alike every time, and how a long sum is rounded depends on that.
        signals = torch.empty(len(names), *right.shape).numpy()
        for name, index in self._indexes(validation, train):
            signals[names.index(name)] = few_at_once(index, len(validation.items))(asked)
            del index  # before the next is made
        return dict(zip(names, learn_weights(signals, right), strict=True))

    def sway(self, pairs: Pairs) -> dict[str, float]:
        """Each signal's weight, times the standard deviation of its scores."""
        assert self.weights
        indexes = dict(self._indexes(pairs, self.train))
        return {n: w * float(indexes[n](pairs.requests).std()) for n, w in self.weights.items()}

    def _indexes(self, catalogue: Pairs, train: Pairs) -> Iterator[tuple[str, Index]]:
        yield from plain_indexes(catalogue, train).items()
        yield from ((name, part.index(catalogue)) for name, part in self.parts.items())


def plain_indexes(catalogue: Pairs, train: Pairs) -> dict[str, Index]:
    content = catalogue.items.tolist(), catalogue.texts, catalogue.titles
    if (kept := _PLAIN.get(train)) and kept[0] == content:
        return kept[1]
    del kept
    _PLAIN.clear()
    texts = ExpandedBM25().fit(train).expanded(catalogue)
    popular = PopularMatcher().fit(train).score(catalogue.asking([""])).astype(np.float32)
    indexes: dict[str, Index] = {
        "bm25-expanded": bm25_index(texts),
        "bm25 of titles": bm25_index(catalogue.titles),
        "letters": letter_index(texts),
        "popularity": lambda requests: popular.repeat(len(requests), axis=0),
    }
    _PLAIN[train] = content, indexes
    return indexes


def learn_weights(signals: np.ndarray, right: sparse.csr_array) -> list[float]:
    """The weights under which a softmax over the catalogue makes the right items most likely.

    `signals` is signals × requests × items.
    """
    stacked = torch.as_tensor(signals, dtype=torch.float32)
    spread = stacked.std(dim=(1, 2))
    spread[spread < 1e-6] = torch.inf  # a signal that never varies gets no weight
    weights, answers = torch.zeros(len(signals), requires_grad=True), right.nonzero()
    optimiser = torch.optim.LBFGS([weights], max_iter=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        chances = torch.tensordot(weights / spread, stacked, 1).log_softmax(dim=1)
        value = weights.square().sum() / 2 / len(answers[0]) - chances[answers].mean()
        value.backward()
        return value

    optimiser.step(loss)
    return (weights / spread).tolist()
