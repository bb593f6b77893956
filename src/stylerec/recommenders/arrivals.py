"""Scores items that nobody has clicked, by the clicked items that they resemble."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from stylerec.data.clicks import Clicks, over, places
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.personas.pictures import squares
from stylerec.recommenders.top import as_ids, top_items, top_table
from stylerec.words import stems

THUMBNAIL = 8  # pixels a side: enough for a photo's colours and outline

type Clues = dict[str, Any]  # for each of text, styles and photos: a matrix with a row an item


@dataclass
class Arrivals:
    """Links each new item to clicked ones. A history scores it by the sum of its items' links.

    With the defaults it is plain TF-IDF neighbours.
    """

    neighbours: int = 30
    power: float = 1  # of each likeness, so that close neighbours count for more
    even: bool = False  # gives every new item links of the same total size
    styles: float = 0  # the weight of a likeness in styles, where text has 1
    photos: float = 0
    company: float = 0  # the weight of links to the items that are clicked with its neighbours
    learns = (
        *("clicks", "disliked", "words", "idf", "names", "usual_photo", "clues"),
        *("items", "available", "links"),  # of the new items
    )

    def fit(self, clicks: Clicks, shop: Shop) -> Self:
        """Describe the items that have a click. The shop's others are the new ones."""
        self.clicks = clicks.filtered(min_items=1, min_users=1)
        self.disliked: Clicks | None = None
        known, self.names = self.clicks.items, shop.styles().columns
        counter = _counter().fit([*shop.texts()[known], "blank"])  # it refuses to have no words
        self.words, self.idf = pd.Index(counter.get_feature_names_out()), counter.idf_
        pictured = known[known.isin(shop.pictures)][: 500 if self.photos else 0]
        self.usual_photo = _thumbnails(shop, pictured).sum(axis=0) / max(1, len(pictured))
        self.clues = self.describe(shop, known)
        return self._stock(shop)

    def restock(self, shop: Shop) -> Self:
        """A copy whose new items are those of this shop that had no click. Nothing is retrained."""
        return copy(self)._stock(shop)

    def describe(self, shop: Shop, items: pd.Index) -> Clues:
        """Rows of length 1, or of zeros for an item that lacks the clue."""
        counter = _counter(vocabulary=self.words.tolist())
        counter.idf_ = self.idf
        clues = {"text": sparse.csr_array(counter.transform([*shop.texts()[items], ""])[:-1])}
        if self.styles and len(self.names):
            labels = shop.styles().reindex(items, columns=self.names, fill_value=0)
            clues["styles"] = _unit(labels.to_numpy(np.float32))
        if self.photos and self.usual_photo.any():
            has, looks = items.isin(shop.pictures), np.zeros((len(items), 3 * THUMBNAIL**2), "f")
            looks[has] = _thumbnails(shop, items[has]) - self.usual_photo
            clues["photos"] = _unit(looks)
        return clues

    def link(self, clues: Clues) -> sparse.csr_array:
        """New items × clicked items."""
        n_known = len(self.clicks.items)
        shares = sparse.csr_array(normalize(self.clicks.matrix))  # a heavy user counts for less
        blocks = [sparse.csr_array((0, n_known), dtype=np.float32)]
        for batch in batches(clues["text"].shape[0], n_known, step=128):
            likeness = clues["text"][batch].toarray() @ self.clues["text"].T
            for name in sorted(clues.keys() - {"text"}):
                likeness += getattr(self, name) * clues[name][batch] @ self.clues[name].T
            links = self._nearest(likeness, self.power)
            if self.company:
                audience = links.toarray() @ shares.T  # new items × users
                links = links + self.company * self._nearest(audience @ shares)
            blocks.append(links)
        return sparse.vstack(blocks, format="csr")

    def score(self, histories: sparse.csr_array) -> np.ndarray:
        """Histories × new items. A tie goes to the item whose neighbours sell best."""
        expected = self.links @ self.clicks.counts
        return (histories @ self.links.T).toarray() + 1e-6 * expected / expected.max(initial=1)

    def recommend(
        self, users: Iterable[str], k: int = 10, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each user's best k new items: of those that were available, or else `among` some."""
        if not hasattr(self, "links"):
            raise StyleRecError("Call fit on this Arrivals first.")
        histories = self.clicks.of(as_ids(users) if len(self.items) else pd.Index([], dtype=str))
        barred = Clicks(sparse.csr_array((0, len(self.items))), histories.users[:0], self.items)
        if self.disliked is not None:
            barred = over(self.disliked, self.items)
        return top_table(
            lambda rows: self.score(histories.matrix[rows]),
            barred.of(histories.users),
            k,
            self.items[self.available] if among is None else among,
        )

    def _stock(self, shop: Shop) -> Self:
        self.items: pd.Index = shop.item_ids[places(shop.item_ids, self.clicks.items) < 0]
        self.available: np.ndarray = self.items.isin(shop.on_sale)
        self.links: sparse.csr_array = self.link(self.describe(shop, self.items))
        return self

    def _nearest(self, likeness: np.ndarray, power: float = 1) -> sparse.csr_array:
        top = top_items(likeness := np.ascontiguousarray(likeness), self.neighbours)
        kept = np.take_along_axis(likeness, top, axis=1).clip(min=0) ** np.float32(power)
        starts = np.arange(len(top) + 1) * top.shape[1]
        values = _unit(kept) if self.even else kept
        return sparse.csr_array((values.ravel(), top.ravel(), starts), likeness.shape)


def _counter(**vocabulary: object) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=stems, sublinear_tf=True, dtype=np.float32, **vocabulary)


def _thumbnails(shop: Shop, items: pd.Index) -> np.ndarray:
    pixels = squares(map(shop.picture, items), THUMBNAIL)
    return pixels.reshape(len(items), 3 * THUMBNAIL**2) / np.float32(255)


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)
