"""Fits each stage of the storefront from whatever tables a shop has."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.dpp.baskets import MAX_ITEMS
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import LowRankDPP
from stylerec.personas.backbones import Backbone
from stylerec.personas.data import Labelled, all_targets
from stylerec.personas.features import look
from stylerec.personas.ridge import RidgeHead
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import Popularity
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.wordvectors import item_vectors
from stylerec.whisper.pairs import Pairs, split_requests
from stylerec.whisper.study import Matcher, Study
from stylerec.words import stems

MAX_BASKET = 80


def with_fewer_ratings(shop: Shop, share: float, seed: int) -> Shop:
    """The shop, if its stylists had rated only a random `share` of the items."""
    rated = shop["items"]["item_id"].sample(frac=share, random_state=seed)
    ratings = shop["ratings"][shop["ratings"]["item_id"].isin(rated)]
    return replace(shop, tables=shop.tables | {"ratings": ratings})


def personas_from_photos(shop: Shop, network: Backbone, seed: int) -> pd.DataFrame:
    """Shares for every item with a picture: people's if it was rated, and otherwise the model's."""
    known, ids = all_targets(shop), pd.Index(list(shop.pictures))
    seen = look(network, shop, Labelled(ids, known.reindex(ids).to_numpy(), None))
    rows = np.random.default_rng(seed).permutation(ids.get_indexer(known.index))
    held, train = map(seen.rows, np.split(rows, [1 + len(rows) // 5]))
    head = cached(RidgeHead().fit, train.layers, train.targets, held.layers, held.targets)
    guessed = pd.DataFrame(np.exp(head.predict(seen.layers)), ids, known.columns)
    return known.reindex(ids).fillna(guessed)


def as_labels(shares: pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """An item has its leading persona, and any other with a share of 0.3. One with no row has none."""
    labels = shares.ge(shares.max(axis=1).clip(upper=0.3), axis=0)
    return labels.reindex(items, fill_value=False).astype("float32")


def all_clicks(shop: Shop) -> Clicks:
    """The shop's clicks; or else its baskets, as anonymous users; or else every item once."""
    if "interactions" in shop.tables:
        return Clicks.from_table(shop["interactions"], shop.item_ids)
    if "baskets" in shop.tables:
        return Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")
    everything = sparse.csr_array(np.ones((1, len(shop.item_ids)), np.float32))
    return Clicks(everything, pd.Index([""]), shop.item_ids)


def fit_taste(
    shop: Shop, clicks: Clicks, labels: pd.DataFrame, epochs: int, seed: int, device: str
) -> tuple[Recommender, list[str]]:
    """SCR and its styles. With no labels or no text, the plain VAE; with no clicks, best-sellers."""
    if "interactions" not in shop.tables:
        return Popularity().fit(clicks), []
    texts, encoder, styles = shop.texts().tolist(), None, []
    if labels.any().sum() > 1 and any(map(stems, texts)):
        styles, vectors = list(labels.columns), cached(item_vectors, texts, [], None, seed)
        known = np.ascontiguousarray(labels.to_numpy())
        encoder = cached(TextEncoder(seed=seed, device=device).fit, clicks.matrix, vectors, known)
    vae = SCR(encoder, epochs=epochs, seed=seed, device=device)
    return cached(vae.fit, clicks), styles


def fit_matcher(shop: Shop, encoder: str | Path, seed: int, device: str) -> Matcher | None:
    """Chapter 5's `ours`. With no answered requests, the bare encoder; with no text, nothing."""
    if (shop.texts() == "").all():
        return None
    if "requests" not in shop.tables or (shop["requests"]["item_id"] == "").all():
        study, model = Study(Pairs.catalogue(shop), None, encoder, device), "zero-shot"
    else:
        split = split_requests(shop, seed)
        study, model = Study(split.train, split.validation.affordable(), encoder, device), "ours"
    return replace(study.fit(model, seed), encoder=study.encoder)


def fit_completer(shop: Shop, steps: int, seed: int, device: str) -> Recommender | None:
    """Chapter 6's mixture, or for a large catalogue its plain DPP."""
    if "baskets" not in shop.tables:
        return None
    baskets = Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")
    baskets = baskets.rows(baskets.sizes <= MAX_BASKET)
    kind = MixtureDPP if len(baskets.items) <= MAX_ITEMS else LowRankDPP
    model = kind(rank=max(30, baskets.sizes.max()), steps=steps, seed=seed, device=device)
    return cached(model.fit, baskets)
