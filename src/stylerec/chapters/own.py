"""A reader's own model, and its place in a chapter's comparison.

`OwnMatcher` is in chapter 5's module, since importing the matchers takes seconds.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from stylerec.chapters import Prepared
from stylerec.chapters.entries import Entry, entries
from stylerec.chapters.results import Results
from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.personas.features import Features, Layers
from stylerec.recommenders.base import Recommender


@dataclass
class OwnRecommender(Recommender):
    entry: Entry
    seed: int = 0

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.answer = self.entry.fit(self.seed, clicks, validation, "score")

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        """She is never asked about an empty history."""
        scores, (rows,) = np.zeros(histories.shape), np.diff(histories.indptr).nonzero()
        if len(rows):
            scores[rows] = self.answer(histories[rows], (len(rows), histories.shape[1]))
        return scores


@dataclass
class OwnHead:
    entry: Entry
    seed: int = 0

    def fit(self, train: Features, validation: Features | None = None) -> Self:
        self.answer = self.entry.fit(self.seed, train, validation, "predict", "score")
        self.n_personas = train.targets.shape[1]
        return self

    def refit(self, features: Features) -> OwnHead:
        return replace(self).fit(features)

    def predict(self, layers: Layers) -> np.ndarray:
        found = self.answer(layers, (len(layers[0]), self.n_personas))
        if not np.allclose(np.logaddexp.reduce(found, axis=1), 0, atol=1e-3):
            raise StyleRecError(
                f"{self.entry.name} must predict the logarithms of shares that add up to 1. Take the "
                "log of shares, or the log_softmax of logits."
            )
        return found


@dataclass
class Contest:
    """A chapter's finished comparison on one data set, which more models can still enter."""

    prepared: Prepared
    metric: str  # the headline
    cases: str  # a digest of the test cases
    record: Callable[[Entry, Results], object]  # fits an entry, and records its test scores
    on_validation: Callable[[], Mapping[str, float]]  # of the book's models; higher is better

    @cached_property
    def best(self) -> str:
        """The book's best. Validation picks it: the best on test would have luck on its side."""
        found = self.on_validation()
        return max(found, key=found.__getitem__)

    def open(self, results: Results) -> None:
        """Enter the models of the `models` parameter, and leave the contest with the results."""
        dataset = self.prepared.shop.name
        results.contests[dataset], results.cases[dataset] = self, self.cases
        for entry in entries(self.prepared.settings):
            self.enter(entry, results)

    def enter(self, entry: Entry, results: Results) -> None:
        """Record its scores, and their paired differences from those of the book's best."""
        dataset = self.prepared.shop.name
        self.record(entry, results)
        results.sources |= entry.sources
        for key in list(results.runs):
            if key[:3] == (dataset, entry.name, ""):
                results.difference(dataset, entry.name, self.best, key[3])
