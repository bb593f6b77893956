"""Lists for all of a shop's users, from a model that may know only some of its items."""

from copy import copy

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.data.timed import TimedClicks
from stylerec.recommenders.base import Recommender, Scorer, top_lists

LENGTH = 20
FALLBACK = (
    "A list is shorter if those run out. A user with no click that the model knows gets the "
    "best-sellers. Items that it does not know follow all the others, by their number of clicks."
)


def everyone(shop: Shop, timed: bool = False) -> Clicks:
    """All the shop's clicks, with nothing filtered or held out."""
    kind = TimedClicks if timed and "timestamp" in shop["interactions"] else Clicks
    return kind.from_table(shop["interactions"], shop.item_ids)


def refit(shop: Shop, model: Recommender, clicks: Clicks) -> Recommender:
    """A copy that has learnt from `clicks`, or from as many of their commonest items as it takes."""
    too_many = len(clicks.items) > model.max_items
    model = copy(model).fit(clicks.commonest(model.max_items) if too_many else clicks)
    model.disliked = dislikes(shop, model.clicks.items)
    return model


def dislikes(shop: Shop, items: pd.Index) -> Clicks | None:
    """What each user returned or rated low. It is never offered to her."""
    if shop.disliked is None or shop.disliked.empty:
        return None
    return Clicks.from_table(shop.disliked, items)


def recommendations(shop: Shop, score: Scorer, known: pd.Index) -> pd.DataFrame:
    """The best available items for every user. `score` takes and ranks the `known` items alone."""
    clicks = everyone(shop)
    users = clicks.users if shop.users is None else shop.users.sort_values()
    columns = clicks.items.get_indexer(known)
    by_popularity = clicks.counts / (1 + clicks.counts.max()) - 1  # from −1 up to 0

    def score_all(histories: sparse.csr_array) -> np.ndarray:
        scores = score(histories[:, columns].sorted_indices())
        widened = scores.min(axis=1, keepdims=True) + by_popularity.astype(scores.dtype)
        widened[:, columns] = scores
        return widened

    scorer = score if known.equals(clicks.items) else score_all
    disliked = dislikes(shop, clicks.items)
    return top_lists(scorer, clicks.of(users), LENGTH, shop.on_sale, clicks.counts, disliked)
