"""Chapter 1: the baselines, tuned on one period and tested on the next."""

from dataclasses import dataclass, replace

import pandas as pd

from stylerec.chapters import Prepared, Settings, lists
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.results import Results
from stylerec.data import Shop
from stylerec.evaluation.lists import coverage, popularity_bias
from stylerec.evaluation.periods import Period, default_parts, period
from stylerec.evaluation.ranking import rank_hidden
from stylerec.recommenders.base import Recommender, top_matrix
from stylerec.recommenders.baselines import EASE, ItemCosine, Popularity
from stylerec.recommenders.carousels import Carousels, attribute_carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.timely import RecentPopularity, SeasonalEASE

TABLES = ("interactions",)


@dataclass
class Periods(Prepared):
    parts: pd.Series  # train, validation or test, for each row
    validation: Period
    test: Period


def prepare(shop: Shop, settings: Settings, parts: pd.Series | None = None) -> Periods:
    table = shop["interactions"]
    parts = default_parts(table, settings.seed) if parts is None else parts
    held_out = (period(table, shop.item_ids, parts, part) for part in ("validation", "test"))
    prepared = Periods(shop, settings, parts, *held_out)
    if settings.export_model:
        settings.require_export(list(lists.that_fit(candidates(prepared), len(shop.item_ids))))
    return prepared


def candidates(prepared: Periods) -> lists.Models:
    """Each model's grid of settings. Two of them need times."""
    shop, settings = prepared.shop, prepared.settings
    members = attribute_carousels(shop.column("title"), settings.n_carousels).to_numpy()
    sizes = [(32, 40, 3), (128, 40, 3), (256, 15, 1), (256, 40, 3), (256, 100, 10)]
    grids: lists.Models = {
        "popularity": [Popularity()],
        "recent-popularity": [RecentPopularity(days) for days in (3, 7, 14, 30, 60)],
        "carousels": [Carousels(members, prior) for prior in (0.1, 1, 10, 100)],
        "item-cosine": [ItemCosine(neighbours) for neighbours in (3, 10, 30, 100)],
        "ials": [IALS(*size, seed=settings.seed) for size in sizes],
        "ease": [EASE(penalty) for penalty in (100, 300, 1000, 3000)],
        "ours": [SeasonalEASE(penalty, days) for penalty in (300, 1000) for days in (4, 7, 14)],
    }
    if "timestamp" not in shop["interactions"]:
        del grids["recent-popularity"], grids["ours"]
    return grids


def compare(prepared: Periods, results: Results, setting: str = "") -> lists.Models:
    """Tune each model, fit it again on all that came before the test, and record it."""
    validation, past = prepared.validation, prepared.test.past
    tuned = lists.tune(candidates(prepared), validation.past, validation.returning)
    models: lists.Models = {}
    for name, best in tuned.items():
        models[name] = [lists.fitted(run, past) for run in lists.by_seed(best, prepared.settings)]
        record(prepared, results, name, models[name], setting)
    return models


def record(
    prepared: Periods, results: Results, model: str, runs: list[Recommender], setting: str = ""
) -> None:
    name, test = prepared.shop.name, prepared.test
    ranks = [cached(rank_hidden, run.score, test.returning) for run in runs]
    tops = [cached(top_matrix, run.score, test.returning.shown, 20) for run in runs]
    bias = [popularity_bias(top, test.past.counts) for top in tops]
    results.add_rankings(name, model, ranks, setting, {20, *prepared.settings.ks})
    results.put(name, model, "coverage", cached(coverage, tops), setting)
    results.add(name, model, "popularity-bias", bias, setting)


def export(prepared: Periods, models: lists.Models) -> Export:
    shop, validation = prepared.shop, prepared.validation

    def on_validation(name: str) -> float:
        unfitted = replace(models[name][0])
        return cached(lists.validation_ndcg, unfitted, validation.past, validation.returning)

    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        model = lists.refit(shop, replace(models[name][0]), lists.everyone(shop, timed=True))
        return model, lists.recommendations(shop, model.score, shop.item_ids)

    return hand_over(prepared, "recommendations.csv", models, on_validation, refit)
