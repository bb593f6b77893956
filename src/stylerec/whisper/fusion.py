"""Signals that need no network, and a weighted sum of any signals."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from stylerec.errors import StyleRecError
from stylerec.whisper.bm25 import bm25_index
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.matchers import ExpandedBM25, Matcher, PopularMatcher, Remembering
from stylerec.whisper.pairs import Pairs

type Index = Callable[[list[str]], np.ndarray]  # from requests to a fixed catalogue's scores
type Signals = Mapping[str, np.ndarray]  # each is requests × items
MAX_SCORES = 20_000_000  # of one signal, when its weight is learnt
# Every seed needs the same plain signals, so they are kept for as long as their pairs exist.
_PLAIN = WeakKeyDictionary[Pairs, tuple[Pairs, dict[str, np.ndarray]]]()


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

    def score(self, pairs: Pairs) -> np.ndarray:
        assert self.weights
        return fuse(self._signals(pairs, self.train), self.weights)

    def best_weights(self, train: Pairs, validation: Pairs | None) -> dict[str, float]:
        if validation is None:
            raise StyleRecError("A fusion needs validation pairs, or its weights.")
        return learn_weights(self._signals(validation, train), validation.right)

    def sway(self, pairs: Pairs) -> dict[str, float]:
        """Each signal's weight, times the standard deviation of its scores."""
        assert self.weights
        signals = self._signals(pairs, self.train)
        return {name: weight * float(signals[name].std()) for name, weight in self.weights.items()}

    def _signals(self, pairs: Pairs, train: Pairs) -> Signals:
        if _PLAIN.get(pairs, (None,))[0] is not train:
            _PLAIN[pairs] = train, plain_signals(pairs, train)
        return {name: part.score(pairs) for name, part in self.parts.items()} | _PLAIN[pairs][1]


def letter_index(texts: list[str]) -> Index:
    """The cosine of TF-IDF over runs of four letters, which also matches parts of words."""
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    offered = counter.fit_transform([*texts, "blank"])[
        :-1
    ].T.tocsr()  # it refuses to have no letters
    return lambda requests: (counter.transform(requests) @ offered).toarray().astype(np.float32)


def plain_indexes(pairs: Pairs, train: Pairs) -> dict[str, Index]:
    texts = ExpandedBM25().fit(train).expanded(pairs)
    popular = PopularMatcher().fit(train).score(pairs.asking([""])).astype(np.float32)
    return {
        "bm25-expanded": bm25_index(texts),
        "bm25 of titles": bm25_index(pairs.titles),
        "letters": letter_index(texts),
        "popularity": lambda requests: popular.repeat(len(requests), axis=0),
    }


def plain_signals(pairs: Pairs, train: Pairs) -> dict[str, np.ndarray]:
    return {name: index(pairs.requests) for name, index in plain_indexes(pairs, train).items()}


def learn_weights(signals: Signals, right: sparse.csr_array) -> dict[str, float]:
    """The weights under which a softmax over the catalogue makes the right items most likely."""
    some = slice(None, None, 1 + right.shape[0] * right.shape[1] // MAX_SCORES)
    stacked = torch.tensor(np.stack([s[some] for s in signals.values()]), dtype=torch.float32)
    spread = stacked.std(dim=(1, 2))
    spread[spread < 1e-6] = torch.inf  # a signal that never varies gets no weight
    weights, answers = torch.zeros(len(signals), requires_grad=True), right[some].nonzero()
    optimiser = torch.optim.LBFGS([weights], max_iter=20, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        chances = torch.tensordot(weights / spread, stacked, 1).log_softmax(dim=1)
        value = weights.square().sum() / 2 / len(answers[0]) - chances[answers].mean()
        value.backward()
        return value

    optimiser.step(loss)
    return dict(zip(signals, (weights / spread).tolist(), strict=True))


def fuse(signals: Signals, weights: Mapping[str, float]) -> np.ndarray:
    return np.asarray(sum(weight * signals[name] for name, weight in weights.items()))
