"""Chapter 1: the baselines, tuned on one period and tested on the next."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import EXPORTS, Prepared, Settings, entries, lists, occasions
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.own import Contest, OwnRecommender
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of_users
from stylerec.chapters.tuning import Choice, Tuner, tune
from stylerec.data import Clicks, Shop
from stylerec.evaluation.periods import Period, default_parts, periods
from stylerec.evaluation.ranking import Ranks, ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.carousels import attribute_carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.timely import Seasonal

type Choices = dict[str, Choice]

TABLES = ("interactions",)
METRIC = "ndcg@20"
SEEDED = ("ials", "seasonal-ials", "ours")
FOR_NEWCOMERS = ("popularity", "recent-popularity", "ours")


@dataclass
class Periods(Prepared):
    parts: pd.Series  # train, validation or test, for each row
    validation: Period
    test: Period

    @cached_property
    def own(self) -> Choices:
        """The reader's models, each judged on validation just as the search judges the book's."""
        tuner, seed = Tuner(self.validation.past, self.validation.returning), self.settings.seed
        for entry in entries.entries(self.settings):
            tuner.plain(entry.name, partial(OwnRecommender, entry, seed), {})
        return tuner.choices


def prepare(shop: Shop, settings: Settings, parts: pd.Series | None = None) -> Periods:
    table = shop["interactions"]
    parts = default_parts(table, settings.seed) if parts is None else parts
    barred = [] if "timestamp" in table else ["recent", "seasonal", "ours"]
    names = [n for n in EXPORTS["01_baselines"].split() if not set(n.split("-")) & set(barred)]
    entries.require_export(settings, names)
    return Periods(shop, settings, parts, *periods(table, shop.item_ids, parts))


def choose(prepared: Periods) -> Choices:
    shop, settings, validation = prepared.shop, prepared.settings, prepared.validation
    titles = shop.column("title")
    members = attribute_carousels(titles, settings.n_carousels).to_numpy()
    inputs = (validation.past, validation.returning, members, titles.to_dict(), settings.seed)
    return cached(tune, *inputs)


def validate(prepared: Periods) -> dict[str, float]:
    return {name: choice.ndcg for name, choice in (choose(prepared) | prepared.own).items()}


def cases(prepared: Periods, part: str) -> str:
    return digest_of_users(getattr(prepared, part).returning)


def fit(choices: Choices, past: Clicks, seeds: range) -> lists.Models:
    """Each model, once for each seed that matters to it. A part that several share is fitted once."""
    done: dict[str, Recommender] = {}

    def fitted(model: Recommender, seed: int) -> Recommender:
        if isinstance(model, Seasonal):
            return model.over([fitted(part, seed) for part in model.models])
        model = replace(model, seed=seed) if isinstance(model, IALS) else model
        if repr(model) not in done:
            done[repr(model)] = lists.fitted(model, past)
        return done[repr(model)]

    return {
        name: [fitted(choice.model, seed) for seed in (seeds if name in SEEDED else seeds[:1])]
        for name, choice in choices.items()
    }


def compare(prepared: Periods, results: Results, setting: str = "") -> Choices:
    """Tune each model, fit it again on all that came before the test, and record it."""
    shop, settings, choices = prepared.shop, prepared.settings, choose(prepared)
    returning, new = cached(_test_ranks, choices, prepared.test, settings.seeds)
    if "occasion" in (table := shop["interactions"]):
        periods = (prepared.parts, prepared.validation, prepared.test)
        more, ranks = cached(occasions.compare, table, *periods)
        choices, returning = choices | more, returning | ranks
    for name, runs in returning.items():
        results.add_rankings(shop.name, name, runs, setting, {20, *settings.ks})
    for name, ranked in {} if setting else new.items():
        results.add(shop.name, name, "ndcg@20", ndcg(ranked, 20), "new customers")

    def record_own(entry: entries.Entry, results: Results) -> None:
        runs = (OwnRecommender(entry, s).fit(prepared.test.past) for s in entry.seeds(settings))
        ranks = [ranks_as_served(run, prepared.test.returning) for run in runs]
        results.add_rankings(shop.name, entry.name, ranks, ks={20, *settings.ks})

    if not setting:
        scores = {name: choice.ndcg for name, choice in choices.items()}
        Contest(prepared, METRIC, cases(prepared, "test"), record_own, scores.copy).open(results)
    return choices | prepared.own


def _test_ranks(
    choices: Choices, test: Period, seeds: range
) -> tuple[dict[str, list[Ranks]], dict[str, Ranks]]:
    """For returning customers, and for new ones, who get some kind of best-sellers."""
    models = fit(choices, test.past, seeds)
    returning = {
        name: [ranks_as_served(run, test.returning) for run in runs]
        for name, runs in models.items()
    }
    names = [name for name in FOR_NEWCOMERS if name in models and len(test.new) > 1]
    return returning, {name: ranks_as_served(models[name][0], test.new) for name in names}


def ranks_as_served(model: Recommender, users: HeldOut) -> Ranks:
    """A tie goes to the better seller, as it does in the search and in a shop's lists."""
    nudge = 1e-12 * model.clicks.counts.astype(float) / model.clicks.counts.max()

    def score(histories: sparse.csr_array) -> np.ndarray:
        scores = model.score(histories)
        return scores + nudge * np.maximum(np.abs(scores).max(axis=1, keepdims=True), 1e-12)

    return rank_hidden(score, users)


def export(prepared: Periods) -> Export:
    shop, choices = prepared.shop, choose(prepared) | prepared.own

    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        model = lists.refit(shop, choices[name].model, lists.everyone(shop, timed=True))
        return model, lists.recommendations(shop, model.score, shop.item_ids)

    return hand_over(prepared, "recommendations.csv", choices, lambda n: choices[n].ndcg, refit)
