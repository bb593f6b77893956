"""The one interface: `fit`, then `score` or `recommend`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, binary_matrix
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut

Scorer = Callable[[sparse.csr_array], np.ndarray]


class Recommender(ABC):
    """Scores every item from a history of items. Subclasses write `_fit` and `_score`.

    Scores are finite, and the same seed gives the same scores. A list never holds an item from
    its history. An empty history, and so an unknown user, gets the most popular items.
    """

    clicks: Clicks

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
        scores = np.array(self._score(histories))
        if (empty := np.diff(histories.indptr) == 0).any():
            scores[empty] = self.best_sellers()
        return scores

    def best_sellers(self) -> np.ndarray:
        """The scores for an empty history."""
        return self.clicks.counts

    def recommend(
        self, users: Iterable[str], k: int = 20, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k items, or best `among` some, from the history that `fit` saw."""
        return top_lists(self.score, self._fitted().of(_ids(users)), k, among)

    def recommend_from(
        self,
        histories: Mapping[str, Iterable[str]],
        k: int = 20,
        among: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """The same for new histories or carts, by name. Items unknown to the model are ignored."""
        items = self._fitted().items
        pairs = [(row, item) for row, seen in enumerate(histories.values()) for item in _ids(seen)]
        table = pd.DataFrame(pairs, columns=["row", "item"]).astype({"row": int})
        table = table.assign(column=items.get_indexer(table["item"])).query("column >= 0")
        matrix = binary_matrix(table["row"], table["column"], (len(histories), len(items)))
        return top_lists(self.score, Clicks(matrix, pd.Index(histories), items), k, among)

    def _fitted(self) -> Clicks:
        if not hasattr(self, "clicks"):
            raise StyleRecError(f"Call fit on this {type(self).__name__} first.")
        return self.clicks


def top_items(scores: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's k highest scores, best first. The earlier column wins a tie."""
    k = min(k, scores.shape[1])
    cutoffs = np.partition(scores, -k, axis=1)[:, -k]
    top = np.empty((len(scores), k), dtype=int)
    for number, (row, cutoff) in enumerate(zip(scores, cutoffs, strict=True)):
        contenders = np.flatnonzero(row >= cutoff)
        top[number] = contenders[np.argsort(-row[contenders], kind="stable")[:k]]
    return top


def top_places(scores: np.ndarray, seen: sparse.csr_array, k: int) -> sparse.csr_array:
    """Each row's best k items that are not `seen`, as a matrix that holds their places, from 1.

    The scores of the seen items are overwritten with minus infinity, which is never listed.
    """
    scores[seen.nonzero()] = -np.inf
    top = top_items(scores, k)
    rows, places = np.nonzero(np.isfinite(np.take_along_axis(scores, top, axis=1)))
    return sparse.csr_array((np.float32(places + 1), (rows, top[rows, places])), shape=scores.shape)


def top_lists(
    score: Scorer, histories: Clicks, k: int, among: Iterable[str] | None = None
) -> pd.DataFrame:
    """Rows of user_id, rank, item_id and score. A list is short if the candidates run out."""
    if k < 1:
        raise StyleRecError(f"A list needs at least one place, but k is {k}.")
    barred = [] if among is None else ~histories.items.isin(_ids(among))
    found = [np.empty((4, 0))]
    for batch in batches(*histories.matrix.shape):
        scores = score(seen := histories.matrix[batch])
        scores[:, barred] = -np.inf
        rows, items, places = sparse.find(top_places(scores, seen, k))
        found.append(np.array([batch.start + rows, places, items, scores[rows, items]]))
    entries = np.hstack(found)
    rows, places, items, values = entries[:, np.lexsort(entries[1::-1])]
    return pd.DataFrame(
        {
            "user_id": histories.users[rows.astype(int)],
            "rank": places.astype(int),
            "item_id": histories.items[items.astype(int)],
            "score": values,
        }
    )


def top_matrix(score: Scorer, histories: Clicks, k: int) -> sparse.csr_array:
    """The same lists as users × items, with a 1 for each item that is listed."""
    lists = Clicks.from_table(top_lists(score, histories, k), histories.items)
    return lists.of(histories.users).matrix


def _ids(ids: Iterable[str]) -> pd.Index:
    """Ids as text. One string is one id, not a sequence of letters."""
    return pd.Index([ids] if isinstance(ids, str) else list(ids), dtype=str)
