"""Chapter 7: a storefront made of each job's winner on validation."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Prepared, Settings, dpp, lists, whisper
from stylerec.chapters.decisions import Skipped, decide, persona_shares, with_personas
from stylerec.chapters.exports import Export
from stylerec.chapters.jobs import JOBS, Job
from stylerec.data import Clicks, Shop
from stylerec.data.shop import REQUIRED_COLUMNS
from stylerec.recommenders.baselines import Popularity
from stylerec.saving import save_model
from stylerec.storefront.pipeline import Storefront
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.serving import Search

TABLES = (*REQUIRED_COLUMNS, "pictures")


@dataclass
class Built:
    store: Storefront
    shares: pd.DataFrame | None  # of each persona, for the items with a picture
    notes: list[str]  # why some jobs were not done


def prepare(shop: Shop, settings: Settings) -> Prepared:
    """Any shop will do: a job that lacks data is left out."""
    return Prepared(shop, settings)


def winner_of(job: Job, shop: Shop, settings: Settings) -> Export:
    """Fitted on all the data. The chapter's own files are not kept."""
    decision = decide(job, replace(shop, public=False), settings.but(tested=False))
    with tempfile.TemporaryDirectory() as scratch:
        return decision.export(decision.winner(), scratch)


def build(prepared: Prepared) -> Built:
    shop, made, notes, shares = prepared.shop, {}, [], None
    for name, job in JOBS.items():
        try:
            made[name] = winner_of(job, shop, prepared.settings)
        except Skipped as reason:
            notes.append(f"{job.title}: left out. {reason}")
            continue
        if name == "personas":  # the later jobs get its labels
            shop = with_personas(shop, shares := persona_shares(shop, made[name]))
    if "search" not in made and shop.texts().any():
        made["search"] = bare_search(shop, prepared.settings)
    return Built(assemble(shop, made), shares, notes)


def assemble(shop: Shop, made: Mapping[str, Export]) -> Storefront:
    """From each job's export. With no lists, it has best-sellers."""
    models, names = ({job: getattr(its, a) for job, its in made.items()} for a in ("model", "name"))
    clicks, available = _all_clicks(shop), shop.item_ids.isin(shop.on_sale)
    if "lists" not in models:
        models["lists"], names["lists"] = Popularity().fit(clicks), "popularity"
    barred = clicks.rows(np.zeros(0, int))
    if "interactions" in shop.tables:
        pairs = pd.concat([shop["interactions"][["user_id", "item_id"]], shop.disliked])
        barred = Clicks.from_table(pairs, shop.item_ids)
    items = (shop.item_ids, shop.column("title").tolist(), available, shop.styles())
    stages = {
        "steering": "styles",
        "search": "search",
        "arrivals": "arrivals",
        "completer": "carts",
    }
    fitted: dict[str, Any] = {stage: models.get(job) for stage, job in stages.items()}
    return Storefront(names, *items, barred, models["lists"], **fitted)


def bare_search(shop: Shop, settings: Settings) -> Export:
    """The text encoder alone, which needs no past requests."""
    catalogue = Pairs.catalogue(shop)
    study = whisper.CachedStudy(catalogue, None, settings.encoder, settings.device)
    study.embed_for(matcher := study.fit("zero-shot"), catalogue)
    search = Search("zero-shot", matcher, catalogue, None, np.zeros(0)).restock(shop)
    return Export("", search.model, search)


def stages(store: Storefront) -> pd.DataFrame:
    """The models that it is made of."""
    rows = [(job.title, job.chapter[1], store.models.get(name)) for name, job in JOBS.items()]
    return pd.DataFrame(rows, columns=["job", "chapter", "model"]).dropna()


def export(prepared: Prepared, store: Storefront) -> None:
    if not prepared.shop.public:
        save_model(store, prepared.settings.output_dir)


def _all_clicks(shop: Shop) -> Clicks:
    """The shop's clicks; or else its baskets, as anonymous users; or else every item once."""
    if "interactions" in shop.tables:
        return lists.everyone(shop)
    if "baskets" in shop.tables:
        return dpp.all_baskets(shop)
    everything = sparse.csr_array(np.ones((1, len(shop.item_ids)), np.float32))
    return Clicks(everything, pd.Index([""]), shop.item_ids)
