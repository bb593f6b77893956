"""For chapters 1, 3 and 4: choosing a recommender's settings, and lists for all of a shop's users."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Settings
from stylerec.chapters.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.data.timed import TimedClicks
from stylerec.evaluation.ranking import Ranks, ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender, Scorer, top_lists
from stylerec.recommenders.factors import IALS

type Models = dict[str, list[Recommender]]  # by id: a grid of settings, or a model for each seed

LENGTH = 20


def that_fit(grids: Models, n_items: int) -> Models:
    """The models that can take a catalogue of this size."""
    return {
        name: grid
        for name, grid in grids.items()
        if n_items <= getattr(grid[0], "max_items", n_items)
    }


def tune(grids: Models, train: Clicks, validation: HeldOut) -> dict[str, Recommender]:
    """From each grid that fits, the model with the highest validation NDCG@20, still unfitted."""
    return {
        name: max(grid, key=lambda model: cached(validation_ndcg, model, train, validation))
        for name, grid in that_fit(grids, len(train.items)).items()
    }


def by_seed(model: Recommender, settings: Settings) -> list[Recommender]:
    return [replace(model, seed=n) for n in settings.seeds] if isinstance(model, IALS) else [model]


def fitted(model: Recommender, train: Clicks) -> Recommender:
    """A fitted copy. iALS is slow and small, so is cached. The others may be huge."""
    return cached(copy(model).fit, train) if isinstance(model, IALS) else copy(model).fit(train)


def ranks_after_fit(model: Recommender, train: Clicks, users: HeldOut) -> Ranks:
    """Worth caching in place of the model."""
    return rank_hidden(fitted(model, train).score, users)


def validation_ndcg(model: Recommender, train: Clicks, validation: HeldOut) -> float:
    return float(ndcg(ranks_after_fit(model, train, validation), 20).mean())


def everyone(shop: Shop, timed: bool = False) -> Clicks:
    """All the shop's clicks, with nothing filtered or held out."""
    kind = TimedClicks if timed and "timestamp" in shop["interactions"] else Clicks
    return kind.from_table(shop["interactions"], shop.item_ids)


def refit(shop: Shop, model: Recommender, clicks: Clicks) -> Recommender:
    """A copy that has learnt from `clicks`, and knows what each user disliked."""
    model = copy(model).fit(clicks)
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
