"""Fits SCR and its rivals again on all of a shop's data, and lists items in each style."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.recommenders import serving
from stylerec.recommenders.base import Recommender
from stylerec.scr.data import StyleData, known_styles
from stylerec.scr.model import SCR
from stylerec.scr.restyler import Restyler


def refit(shop: Shop, study: StyleData, tried: Recommender, word2vec: str) -> Recommender:
    """The same model, on every user, every item that has a click, and every label."""
    clicks = serving.everyone(shop).filtered(min_items=1, min_users=1)
    if not isinstance(tried, SCR):
        return serving.refit(shop, tried, clicks)
    if encoder := tried.encoder:
        whole = _unsplit(shop, study, clicks)
        blank, vectors = replace(encoder), whole.item_vectors(word2vec, encoder.seed)
        if encoder.frozen:
            encoder = cached(blank.fit, clicks.matrix, vectors, whole.labels_of("train"))
        else:
            encoder = blank.untrained(vectors, tried.n_styles)
    model = cached(replace(tried, encoder=encoder).fit, clicks)
    model.disliked = serving.dislikes(shop, clicks.items)
    return model


def refit_restyler(shop: Shop, study: StyleData, tried: Restyler, word2vec: str) -> Restyler:
    model = refit(shop, study, tried.model, word2vec)
    assert isinstance(model, SCR)
    whole = _unsplit(shop, study, model.clicks)
    return replace(tried, model=model, styles=whole.styles).fit(whole.labels_of("train"))


def injected(shop: Shop, restyler: Restyler) -> Iterator[pd.DataFrame]:
    """For each style in turn, every user's list."""
    for style in restyler.styles:
        score = partial(restyler.score, style=style)
        lists = serving.recommendations(shop, score, restyler.model.clicks.items)
        lists.insert(1, "style", style)
        yield lists


def _unsplit(shop: Shop, study: StyleData, clicks: Clicks) -> StyleData:
    texts, parts = shop.texts()[clicks.items].tolist(), np.full(len(clicks.items), "train")
    return replace(study, texts=texts, labels=known_styles(shop, clicks.items), item_parts=parts)
