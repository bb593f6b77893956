"""Chapter 7: each stage of the storefront, fitted by its own chapter on what tables a shop has."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Prepared, Settings, dpp, lists, personas, pictures, scr, whisper
from stylerec.chapters.results import Results
from stylerec.chapters.styles import unsplit
from stylerec.data import Clicks, Shop
from stylerec.data.shop import REQUIRED_COLUMNS
from stylerec.dpp.full_rank import MAX_ITEMS
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import LowRankDPP
from stylerec.dpp.sets import title_directions
from stylerec.evaluation.splits import HeldOut, Split, hide
from stylerec.personas.backbones import Backbone
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import Popularity
from stylerec.storefront.experiment import Shoppers, browse, row_ndcg
from stylerec.storefront.pipeline import LENGTH, Storefront
from stylerec.whisper.matchers import Matcher
from stylerec.whisper.pairs import Pairs

TABLES = (*REQUIRED_COLUMNS, "pictures")
OTHER_CHAPTERS = {"word2vec": "", "pretrain_epochs": 2, "rank": 30, "largest_basket": 80}


@dataclass
class Stages(Prepared):
    """It does without a table that is missing, but not with one that is too small."""

    past: HeldOut  # in the simulated shop, the hidden clicks are for an offline test
    clicks: Clicks
    targets: pd.DataFrame | None  # of the rated pictures
    requests: whisper.Requests | None

    @cached_property
    def network(self) -> Backbone:
        return pictures.choose_backbone(self.shop, self.settings)

    @cached_property
    def shares(self) -> pd.DataFrame | None:
        """For every item with a picture: people's if it was rated, and otherwise the model's."""
        if (known := self.targets) is None:
            return None
        ids = pd.Index(list(self.shop.pictures))
        labelled = pictures.Labelled(ids, known.reindex(ids).to_numpy())
        features = pictures.extract(self.network, self.shop, labelled)
        rows = np.random.default_rng(self.settings.seed).permutation(ids.get_indexer(known.index))
        held, train = map(features.rows, np.split(rows, [1 + len(rows) // 5]))
        guessed = np.exp(personas.fit_ridge(Split(train, held, features)).predict(features.layers))
        return known.reindex(ids).fillna(pd.DataFrame(guessed, ids, known.columns))


def prepare(shop: Shop, settings: Settings) -> Stages:
    settings = settings.but(**OTHER_CHAPTERS)
    if shop.simulated:  # as if its stylists had rated only some of the items
        rated = shop["items"]["item_id"].sample(
            frac=settings.rated_share, random_state=settings.seed
        )
        ratings = shop["ratings"][shop["ratings"]["item_id"].isin(rated)]
        shop = replace(shop, tables=shop.tables | {"ratings": ratings})
    past = hide(clicks := _all_clicks(shop), 0.2, settings.seed)
    targets = pictures.all_targets(shop) if pictures.has_personas(shop) else None
    has_pairs = (
        "requests" in shop.tables and shop["requests"]["item_id"].any() and shop.texts().any()
    )
    requests = whisper.prepare(shop, settings) if has_pairs else None
    return Stages(shop, settings, past, past.shown if shop.simulated else clicks, targets, requests)


def build(prepared: Stages) -> Storefront:
    shop = prepared.shop
    taste, styles = fit_taste(prepared, prepared.shares)
    catalogue, directions = Pairs.catalogue(shop), title_directions(shop.titles())
    return Storefront(prepared.clicks, taste, styles, catalogue, fit_matcher(prepared), directions)


def fit_taste(prepared: Stages, shares: pd.DataFrame | None) -> tuple[Recommender, list[str]]:
    """SCR and its styles. With no labels or no text, the plain VAE; with no clicks, best-sellers.

    An item has its leading persona, and any other with a share of 0.3. With no `shares`, it has
    the shop's own styles. No name of a style is masked, since nothing is being tested on them.
    """
    shop, settings = prepared.shop, prepared.settings
    if "interactions" not in shop.tables:
        return Popularity().fit(prepared.clicks), []
    labels = (
        shop.styles() if shares is None else shares.ge(shares.max(axis=1).clip(upper=0.3), axis=0)
    )
    labels = labels.reindex(shop.item_ids, fill_value=False).astype("float32")
    whole = replace(unsplit(shop, settings, prepared.clicks), labels=labels, mask_names=False)
    if labels.any().sum() > 1 and whole.has_text:
        return scr.fit_vae(whole, "scr", settings.seed), whole.styles
    return scr.fit_vae(whole, "vae-cf", settings.seed), []


def fit_matcher(prepared: Stages) -> Matcher | None:
    """Chapter 5's `ours`. With no answered requests, the bare encoder; with no text, nothing."""
    shop, settings = prepared.shop, prepared.settings
    if prepared.requests:
        return prepared.requests.study.fit("ours", settings.seed)
    if shop.texts().any():
        catalogue = Pairs.catalogue(shop)
        return whisper.CachedStudy(catalogue, None, settings.encoder, settings.device).fit(
            "zero-shot"
        )
    return None


def fit_completer(prepared: Stages) -> Recommender | None:
    """Chapter 6's mixture, or for a large catalogue its plain DPP. One-item baskets teach it too."""
    if "baskets" not in prepared.shop.tables:
        return None
    every = dpp.all_baskets(prepared.shop)
    baskets = every.rows(every.sizes <= prepared.settings.largest_basket)
    return dpp.fit(
        MixtureDPP if len(every.items) <= MAX_ITEMS else LowRankDPP, baskets, prepared.settings
    )


def best_sellers(store: Storefront) -> Storefront:
    """The control: the most popular items in stock."""
    return replace(store, taste=Popularity().fit(store.clicks), matcher=None, directions=None)


def compare(prepared: Stages, results: Results, store: Storefront, shoppers: Shoppers) -> None:
    """Replay the same simulated visits with each stage left out, and score them offline too."""
    name, visits, control = prepared.shop.name, shoppers.visits, best_sellers(store)
    unaided, styles = fit_taste(prepared, prepared.targets)
    versions = {
        "storefront": (store, visits),
        "no photos": (replace(store, taste=unaided, styles=styles), visits),
        "no SCR, so no quiz": (replace(store, taste=control.taste), visits),
        "no quiz": (store, replace(visits, wishes=None)),
        "no request": (store, replace(visits, requests=None)),
        "no quiz or request": (store, replace(visits, wishes=None, requests=None)),
        "no stock filter": (store, replace(visits, in_stock=None)),
        "no DPP": (replace(store, directions=None), visits),
        "best-sellers": (control, visits),
    }
    shown = {version: its.carousel(told) for version, (its, told) in versions.items()}
    for version, carousels in shown.items():
        for metric, values in browse(shoppers, carousels).items():
            results.add(name, version, metric, values, "replay")
            if version != "storefront":
                results.difference(name, version, "storefront", metric, "replay")
    hidden = prepared.past.hidden[store.clicks.users.get_indexer(visits.users)]
    for version, carousels in shown.items():
        found = (carousels == shoppers.in_mind[:, None]).any(axis=1)
        results.add(name, version, f"ndcg@{LENGTH}", row_ndcg(carousels, hidden), "replay")
        results.add(name, version, f"recall@{LENGTH}", found, "replay")


def _all_clicks(shop: Shop) -> Clicks:
    """The shop's clicks; or else its baskets, as anonymous users; or else every item once."""
    if "interactions" in shop.tables:
        return lists.everyone(shop)
    if "baskets" in shop.tables:
        return dpp.all_baskets(shop)
    everything = sparse.csr_array(np.ones((1, len(shop.item_ids)), np.float32))
    return Clicks(everything, pd.Index([""]), shop.item_ids)
