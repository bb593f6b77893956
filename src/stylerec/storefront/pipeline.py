"""The four methods behind one call. A stage that is `None` is left out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from stylerec.data.clicks import Clicks, over, places
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.recommenders.arrivals import Arrivals
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.top import as_ids
from stylerec.scr.feedback import from_quiz
from stylerec.scr.restyler import Restyler, interpolate
from stylerec.storefront.row import LENGTH, VARIETY, Shelf
from stylerec.whisper.serving import Search
from stylerec.words import stems

MOST_PLACES = 500
HEAD_START = 10  # added to each place in her list, so that the first few differ only a little


@dataclass(frozen=True)
class Visits:
    users: pd.Index
    wishes: np.ndarray | None  # visits × styles: from −1, "not for me", to 1, "love it"
    requests: list[str] | None  # empty where she typed nothing
    in_stock: np.ndarray | None  # visits × items


@dataclass
class Storefront:
    models: dict[str, str]  # the name of the model at each stage
    items: pd.Index
    titles: list[str]
    available: np.ndarray
    labels: pd.DataFrame  # items × styles; they steer the new arrivals
    barred: Clicks  # what each user has had, returned or rated low
    taste: Recommender
    steering: Restyler | None = None
    search: Search | None = None
    arrivals: Arrivals | None = None
    completer: Recommender | None = None
    variety: float = VARIETY

    @property
    def styles(self) -> list[str]:
        return self.steering.styles if self.steering else []

    def recommend(
        self,
        users: Iterable[str],
        k: int = LENGTH,
        among: Iterable[str] | None = None,
        *,
        request: str = "",
        style: str = "",
        quiz: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """Each user's row: of the items that were available, or else `among` some.

        A `quiz` answer runs from 1, "not for me", to 5, "love it". A `style` is an answer of 5.
        """
        if not 1 <= k <= MOST_PLACES:
            raise StyleRecError(f"A row has from 1 to {MOST_PLACES} places, but k is {k}.")
        ids, wishes = as_ids(users), None
        if answers := dict(quiz or {}) | ({style: 5} if style else {}):
            self._require(self.steering, "styles", "a style or a quiz")
            wish = 2 * from_quiz(np.full(len(self.styles), 0.5), self.styles, answers) - 1
            wishes = np.broadcast_to(wish, (len(ids), len(wish)))
        stock = np.broadcast_to(self._offered(among), (len(ids), len(self.items)))
        rows = self.carousel(Visits(ids, wishes, [str(request or "")] * len(ids), stock), k)
        visit, place = np.nonzero(rows >= 0)
        table = {"user_id": ids[visit], "rank": place + 1, "item_id": self.items[rows[rows >= 0]]}
        return pd.DataFrame(table | {"score": 1 / (place + 1)})

    def complete(
        self,
        carts: Mapping[str, Iterable[str]] | Iterable[str],
        k: int = LENGTH,
        among: Iterable[str] | None = None,
    ) -> pd.DataFrame:
        """What goes with one cart, or with each of some by name. With no baskets, taste decides."""
        carts = carts if isinstance(carts, Mapping) else {"cart": carts}
        model, offered = self.completer or self.taste, self.items[self._offered(among)]
        return model.recommend_from(carts, k, offered).rename(columns={"user_id": "basket_id"})

    def restock(self, shop: Shop) -> Self:
        """A copy with this shop's items and stock. Nothing is retrained."""
        given = (styles := shop.styles())[styles.any(axis=1)]  # any other item keeps its labels
        labels = given.combine_first(self.labels).reindex(shop.item_ids).fillna(0)
        return replace(
            self,
            items=shop.item_ids,
            titles=shop.column("title").tolist(),
            available=shop.item_ids.isin(shop.on_sale),
            labels=labels.astype("float32"),
            search=self.search and self.search.restock(shop),
            arrivals=self.arrivals and self.arrivals.restock(shop),
        )

    def carousel(self, visits: Visits, k: int = LENGTH) -> np.ndarray:
        """Visits × places: the items' numbers, or −1 where they ran out."""
        rows = np.full((len(visits.users), k), -1)
        for batch in batches(len(rows), len(self.items)):
            for its, taste, match, allowed in zip(
                rows[batch], *self.scores(visits, batch), strict=True
            ):
                chosen = self._shelf.row(taste, match, allowed, k)
                its[: len(chosen)] = chosen
        return rows

    def scores(self, visits: Visits, batch: slice = slice(None)) -> tuple[np.ndarray, ...]:
        """Each is visits × items: her taste, the match with her request, and what is allowed."""
        users = visits.users[batch]
        allowed = self._barred.of(users).matrix.toarray() == 0
        if visits.in_stock is not None:
            allowed &= visits.in_stock[batch]
        match = np.zeros(allowed.shape)
        requests = np.array([text.strip() for text in (visits.requests or [])[batch]], object)
        if len(typed := np.flatnonzero(requests != "")):
            codes, distinct = pd.factorize(requests[typed])
            search = self._require(self.search, "titles or texts", "a request")
            match[typed] = search.score(distinct.tolist())[codes]
        wishes = np.zeros((len(users), 0)) if visits.wishes is None else visits.wishes[batch]
        return -np.log(HEAD_START + self._places(users, wishes)), match, allowed

    def new_scores(self, users: pd.Index, wishes: np.ndarray) -> np.ndarray:
        """Users × new arrivals. A style that she loves, or dislikes, comes before her usual taste."""
        new = self._require(self.arrivals, "descriptions", "new arrivals")
        scores = new.score(new.clicks.of(users).matrix)
        if wishes.any():
            labels = self.labels.reindex(new.items, columns=self.styles).fillna(0).to_numpy()
            scores += (1 + scores.max(axis=1, keepdims=True, initial=0)) * wishes @ labels.T
        return scores

    def _places(self, users: pd.Index, wishes: np.ndarray) -> np.ndarray:
        """Each item's place in her list, from 0. Unlike scores, places mean the same for any model.

        New arrivals start from the middle, and any other item that the model lacks comes last.
        """
        found = np.full((len(users), len(self.items)), float(len(self.items)))

        def fill(rows: np.ndarray, columns: np.ndarray, scores: np.ndarray, start: float) -> None:
            order = np.argsort(-scores, axis=1, kind="stable")
            np.put_along_axis(ranks := np.empty(order.shape), order, np.arange(len(columns)), 1)
            found[np.ix_(rows, columns[columns >= 0])] = start + ranks[:, columns >= 0]

        for steered, (clicks, queue, columns) in self._queues.items():
            if (rows := wishes.any(axis=1) == steered).any():
                histories = clicks.of(users[rows]).matrix
                scores = (
                    self._steer(histories, wishes[rows]) if steered else self.taste.score(histories)
                )
                fill(rows, columns, scores[:, queue], start=0)
        if new := self.arrivals:
            columns, scores = places(new.items, self.items), self.new_scores(users, wishes)
            fill(np.arange(len(users)), columns, scores, start=len(new.clicks.items) / 2)
        return found

    def _steer(self, histories: sparse.csr_array, wishes: np.ndarray) -> np.ndarray:
        """Each answer adds its share of the change that asking for that style would make."""
        steering = self._require(self.steering, "styles", "a style or a quiz")
        scores = (plain := steering.plain(histories)).astype(float)
        for style in np.flatnonzero(wishes.any(axis=0)):
            steered = steering.steer(histories, plain, np.eye(wishes.shape[1], dtype="f")[style])
            scores += wishes[:, [style]] * (interpolate(plain, steered, steering.strength) - plain)
        return scores

    def _offered(self, among: Iterable[str] | None) -> np.ndarray:
        if among is None:
            return self.available
        return np.isin(np.arange(len(self.items)), places(as_ids(among), self.items))

    @staticmethod
    def _require[Stage](stage: Stage | None, lacks: str, asked: str) -> Stage:
        if stage is None:
            raise StyleRecError(
                f"This storefront was built with no {lacks}, so cannot take {asked}."
            )
        return stage

    @cached_property
    def _barred(self) -> Clicks:
        return over(self.barred, self.items)

    @cached_property
    def _queues(self) -> dict[bool, tuple[Clicks, np.ndarray, np.ndarray]]:
        """Unsteered and steered: the model's clicks, and its items' numbers there and here.

        The best-seller comes first, and so wins a tie.
        """
        found = {}
        for steered in (False, True):
            clicks = (self.steering.model if steered and self.steering else self.taste).clicks
            queue = np.argsort(-clicks.counts, kind="stable")[: np.count_nonzero(clicks.counts)]
            found[steered] = clicks, queue, places(clicks.items[queue], self.items)
        return found

    @cached_property
    def _shelf(self) -> Shelf:
        counter = CountVectorizer(analyzer=stems, binary=True, dtype=float)
        words = sparse.csr_array(counter.fit_transform([*self.titles, "blank"])[:-1])
        return Shelf(
            words, self.items.isin(self.arrivals.items if self.arrivals else []), self.variety
        )
