"""Lists of matches, and a matcher that is kept together with a shop's catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.recommenders.top import as_ids, top_table
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.indexes import SCORES_AT_ONCE, Index
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import Pairs

REMEMBERED = 100_000  # requests whose vectors a search holds before it forgets them


def matches(
    matcher: Matcher, pairs: Pairs, k: int = 10, among: Iterable[str] | None = None
) -> pd.DataFrame:
    """Rows of request, rank, item_id and score: each request's best k items, or best `among` some."""
    return _listed(matcher.index(pairs), pairs, k, among)


def _listed(index: Index, pairs: Pairs, k: int, among: Iterable[str] | None = None) -> pd.DataFrame:
    asked = pd.Index(pairs.requests, dtype=str)
    nothing = Clicks(pairs.asking(pairs.requests).right, asked, pairs.items)
    at_once = max(1, SCORES_AT_ONCE // len(pairs.items))
    found = top_table(lambda rows: index(pairs.requests[rows]), nothing, k, among, at_once=at_once)
    return found.rename(columns={"user_id": "request"})


@dataclass
class Search:
    model: str
    matcher: Matcher
    catalogue: Pairs
    item_vectors: np.ndarray | None  # the frozen encoder's, for a matcher that uses them
    available: np.ndarray

    def __post_init__(self) -> None:
        self._index: Index | None = None
        self._asked, self._files = 0, list[int]()

    def score(self, requests: list[str]) -> np.ndarray:
        """Requests × items. The first call prepares the catalogue, so later ones are quick."""
        if (frozen := self.matcher.frozen) and self.item_vectors is not None:
            files = [file.stat().st_ctime_ns for file in Path(frozen.source).glob("*")]
            if self._index is None or self._asked > REMEMBERED or files != self._files:
                frozen.restore(self.catalogue.texts, self.item_vectors)  # refuses a changed encoder
                self._asked, self._files = 0, files
            for part in getattr(self.matcher, "parts", {}).values():
                if part.frozen:  # each was loaded with a copy of its own
                    part.frozen = frozen
        self._index = self._index or self.matcher.index(self.catalogue)
        self._asked += len(requests)
        return self._index(requests)

    def find(
        self, requests: Iterable[str], k: int = 10, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each request's best k items: of those that were available, or else `among` some."""
        asked = self.catalogue.asking(as_ids(requests).astype(str).unique().tolist())
        if among is not None:
            return _listed(self.score, asked, k, among)
        return _listed(lambda some: np.where(self.available, self.score(some), -np.inf), asked, k)

    def restock(self, shop: Shop) -> Search:
        """The same matcher, over this shop's items. Only texts that are new are embedded."""
        catalogue, vectors = Pairs.catalogue(shop), None
        if frozen := self.matcher.frozen:
            if self.item_vectors is not None:
                frozen.restore(self.catalogue.texts, self.item_vectors)
            vectors = FrozenEncoder.vectors(frozen, catalogue.texts)  # before any projection
        return Search(
            self.model, self.matcher, catalogue, vectors, shop.item_ids.isin(shop.on_sale)
        )
