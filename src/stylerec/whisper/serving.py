"""Lists of matches, and a matcher that is kept together with a shop's catalogue."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stylerec.data.clicks import Clicks
from stylerec.recommenders.top import as_ids, top_table
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import MAX_SCORES, Pairs


def matches(
    matcher: Matcher, pairs: Pairs, k: int = 10, among: Iterable[str] | None = None
) -> pd.DataFrame:
    """Rows of request, rank, item_id and score: each request's best k items, or best `among` some."""
    nothing = Clicks(
        pairs.asking(pairs.requests).right, pd.Index(pairs.requests, dtype=str), pairs.items
    )
    at_once = max(1, MAX_SCORES // len(pairs.items))

    def scores(rows: slice) -> np.ndarray:
        return matcher.score(pairs.asking(pairs.requests[rows]))

    return top_table(scores, nothing, k, among, at_once=at_once).rename(
        columns={"user_id": "request"}
    )


@dataclass
class Search:
    model: str
    matcher: Matcher
    catalogue: Pairs
    item_vectors: np.ndarray | None  # the frozen encoder's, for a matcher that uses them
    available: np.ndarray

    def find(
        self, requests: Iterable[str], k: int = 10, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each request's best k items: of those that were available, or else `among` some."""
        if self.matcher.frozen and self.item_vectors is not None:
            self.matcher.frozen.restore(self.catalogue.texts, self.item_vectors)
        asked = self.catalogue.asking(as_ids(requests).astype(str).unique().tolist())
        return matches(
            self.matcher, asked, k, asked.items[self.available] if among is None else among
        )
