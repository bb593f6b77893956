"""The one interface: `fit`, then `score` or `recommend`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from stylerec.data.clicks import Clicks, as_text, binary_matrix, places
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.top import top_places

type Scorer = Callable[[sparse.csr_array], np.ndarray]


class Recommender(ABC):
    """Scores every item from a history of items. Subclasses write `_fit` and `_score`.

    Scores are finite, and the same seed gives the same scores. A list never holds an item from
    its history. An empty history, and so an unknown user, gets the most popular items.
    """

    clicks: Clicks
    disliked: Clicks | None = None  # what `recommend` must not offer a user, beside her history
    max_items: ClassVar[int] = 10**9

    @abstractmethod
    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None: ...

    @abstractmethod
    def _score(self, histories: sparse.csr_array) -> np.ndarray: ...

    def fit(self, clicks: Clicks, validation: HeldOut | None = None) -> Self:
        """Learn from `clicks`. A model trained in epochs keeps the one best on `validation`."""
        if not clicks.matrix.nnz:
            raise StyleRecError("There are no clicks to learn from.")
        self.clicks = clicks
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


def top_lists(
    score: Scorer,
    histories: Clicks,
    k: int,
    among: Iterable[str] | None = None,
    counts: np.ndarray | None = None,
    disliked: Clicks | None = None,
) -> pd.DataFrame:
    """Rows of user_id, rank, item_id and score. A list is short if the candidates run out."""
    if k < 1:
        raise StyleRecError(f"A list needs at least one place, but k is {k}.")
    offered = True if among is None else is_among(histories.items, among)
    excluded = histories.matrix
    if disliked is not None:
        excluded = excluded + disliked.of(histories.users).matrix
    barred = np.where(offered, 0, -np.inf).astype(np.float32)
    found = [np.empty((4, 0))]
    for batch in batches(*histories.matrix.shape):
        scores = score(histories.matrix[batch])
        scores += barred
        rows, items, ranks = sparse.find(top_places(scores, excluded[batch], k, counts))
        found.append(np.array([batch.start + rows, ranks, items, scores[rows, items]]))
    entries = np.hstack(found)
    rows, ranks, items, values = entries[:, np.lexsort(entries[1::-1])]
    return pd.DataFrame(
        {
            "user_id": histories.users[rows.astype(int)],
            "rank": ranks.astype(int),
            "item_id": histories.items[items.astype(int)],
            "score": values,
        }
    )


def top_matrix(score: Scorer, histories: Clicks, k: int) -> sparse.csr_array:
    """The same lists as users × items, with a 1 for each item that is listed."""
    lists = Clicks.from_table(top_lists(score, histories, k), histories.items)
    return lists.of(histories.users).matrix


def is_among(items: pd.Index, among: Iterable[str]) -> np.ndarray:
    return as_text(items).isin(as_text(as_ids(among)))


def as_ids(ids: Iterable[str]) -> pd.Index:
    """One string is one id, not a sequence of letters."""
    return pd.Index(list(ids) if is_list_like(ids) else [ids])
