"""The one interface: `fit`, then `score` or `recommend`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import ClassVar, Protocol, Self

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, binary_matrix, places, sliced
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.top import as_ids, top_table

type Scorer = Callable[[sparse.csr_array], np.ndarray]


class Recommends(Protocol):
    """All that a recommender needs. `Adapted` gives it the rest."""

    def fit(self, clicks: Clicks) -> object: ...

    def score(self, histories: sparse.csr_array) -> np.ndarray: ...


@dataclass(eq=False)
class Recommender:
    """Scores every item from a history of items. The library's own write `_fit` and `_score`.

    Scores are finite, and the same seed gives the same scores. A list never holds an item from
    its history. An empty history, and so an unknown user, gets the most popular items.
    """

    learns: ClassVar[tuple[str, ...]] = ("clicks", "disliked")  # it is saved with its settings

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        raise NotImplementedError

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        raise NotImplementedError

    def fit(self, clicks: Clicks, validation: HeldOut | None = None) -> Self:
        """Learn from `clicks`. A model trained in epochs keeps the one best on `validation`."""
        if not clicks.matrix.nnz:
            raise StyleRecError("There are no clicks to learn from.")
        self.clicks = clicks
        self.disliked: Clicks | None = None  # what `recommend` must not offer, beside a history
        self._fit(clicks, validation)
        return self

    def score(self, histories: sparse.csr_array) -> np.ndarray:
        """Histories × items, with higher for better. Only the order within a row has meaning."""
        if histories.shape[1] != len(self._fitted().items):
            raise StyleRecError("The histories and the fitted model have different catalogues.")
        scores = np.require(self._score(histories), requirements="W")
        if (empty := self._says_nothing(np.diff(histories.indptr))).any():
            scores[empty] = self.best_sellers()
        return scores

    def best_sellers(self) -> np.ndarray:
        """The scores for an empty history."""
        return self.clicks.counts

    def recommend(
        self, users: Iterable[str], k: int = 20, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k items, or best `among` some, from the history that `fit` saw."""
        histories = self._fitted().of(as_ids(users))
        return top_lists(self.score, histories, k, among, self.clicks.counts, self.disliked)

    def recommend_from(
        self,
        histories: Mapping[str, Iterable[str]],
        k: int = 20,
        among: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """The same for new histories or carts, by name. Items unknown to the model are ignored."""
        items = self._fitted().items
        pairs = [
            (row, item) for row, seen in enumerate(histories.values()) for item in as_ids(seen)
        ]
        table = pd.DataFrame(pairs, columns=["row", "item"]).astype({"row": int})
        table = table.assign(column=places(table["item"], items)).query("column >= 0")
        matrix = binary_matrix(table["row"], table["column"], (len(histories), len(items)))
        named = Clicks(matrix, pd.Index(histories), items)
        return top_lists(self.score, named, k, among, self.clicks.counts)

    def _says_nothing(self, sizes: np.ndarray) -> np.ndarray:
        return sizes == 0

    def _fitted(self) -> Clicks:
        if not hasattr(self, "clicks"):
            raise StyleRecError(f"Call fit on this {type(self).__name__} first.")
        return self.clicks


@dataclass
class Adapted(Recommender):
    """Gives lists, and the best-sellers for an empty history, to any class with `fit` and `score`."""

    model: Recommends

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.model.fit(clicks)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        scores = np.array(self.model.score(histories), dtype=float)
        if scores.shape != histories.shape or not np.isfinite(scores).all():
            name = type(self.model).__name__
            raise StyleRecError(f"{name}.score must give a finite score for each history and item.")
        return scores


def top_lists(
    score: Scorer,
    histories: Clicks,
    k: int,
    among: Iterable[str] | None = None,
    counts: np.ndarray | None = None,
    disliked: Clicks | None = None,
) -> pd.DataFrame:
    """Each history's best k items, less those in it and those that its user disliked."""
    barred = histories
    if disliked is not None:
        barred = replace(histories, matrix=histories.matrix + disliked.of(histories.users).matrix)
    return top_table(lambda rows: score(sliced(histories.matrix, rows)), barred, k, among, counts)


def top_matrix(score: Scorer, histories: Clicks, k: int) -> sparse.csr_array:
    """The same lists as users × items, with a 1 for each item that is listed."""
    lists = Clicks.from_table(top_lists(score, histories, k), histories.items)
    return lists.of(histories.users).matrix
