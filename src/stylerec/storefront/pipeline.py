"""From a visit to a carousel. A stage that is `None` is left out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from torch import Tensor

from stylerec.data.clicks import Clicks
from stylerec.dpp.sets import greedy
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.top import top_items
from stylerec.scr.feedback import blend, one_hot
from stylerec.scr.model import SCR
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import Pairs

LENGTH = 6
CANDIDATES = 40


@dataclass(frozen=True)
class Visits:
    users: pd.Index
    wishes: list[str] | None  # the style that each shopper ticked in the quiz
    requests: list[str] | None
    in_stock: np.ndarray | None  # visits × items


@dataclass(frozen=True)
class Storefront:
    clicks: Clicks  # over the whole catalogue, as is everything here
    taste: Recommender
    styles: list[str]
    catalogue: Pairs
    matcher: Matcher | None
    directions: Tensor | None

    def carousel(self, visits: Visits) -> np.ndarray:
        """Visits × places: the items' numbers, or −1 where the candidates ran out."""
        histories = self.clicks.of(visits.users).matrix
        scores = self.taste.score(histories)  # 1, 2: her taste, from clicks and personas
        if visits.wishes and isinstance(self.taste, SCR) and self.styles:  # 3: the quiz
            wanted = np.array([one_hot(self.styles, wish) for wish in visits.wishes])
            own = self.taste.own_style(histories).cpu().numpy()
            scores = self.taste.inject(histories, blend(own, wanted, 0.8))
        quality = _as_quality(scores) * (histories.toarray() == 0)  # 0 bars an item
        if visits.in_stock is not None:  # 4: stock
            quality *= visits.in_stock
        if visits.requests and self.matcher:  # 5: of what is left, the request's best matches
            matches = self.matcher.score(self.catalogue.asking(visits.requests))
            quality *= _best(np.where(quality > 0, matches, -np.inf), CANDIDATES)
        if self.directions is not None:  # 6: a varied set
            return greedy(self.directions, quality, LENGTH)
        top = top_items(quality, LENGTH)
        return np.where(np.take_along_axis(quality, top, axis=1) > 0, top, -1)


def _as_quality(scores: np.ndarray) -> np.ndarray:
    """Positive numbers in the scores' order, on the same scale whichever model made them."""
    spread = scores.std(axis=1, keepdims=True, dtype=float) + 1e-9
    return np.exp((scores - scores.max(axis=1, keepdims=True)) / spread)


def _best(scores: np.ndarray, k: int) -> np.ndarray:
    chosen = np.zeros(scores.shape, dtype=bool)
    np.put_along_axis(chosen, top_items(scores, k), True, axis=1)
    return chosen
