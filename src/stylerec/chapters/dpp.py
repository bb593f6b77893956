"""Chapter 6: determinantal point processes and their rivals, on completing a basket."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Settings, entries
from stylerec.chapters.basket_models import Baskets, best, fit_mixture, fit_named, validation_mpr
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.own import Contest, OwnRecommender
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of_users
from stylerec.data import Clicks, Shop
from stylerec.data.clicks import binary_matrix
from stylerec.dpp.base import Determinantal
from stylerec.dpp.independent import IndependentMixture
from stylerec.evaluation.intervals import of_means
from stylerec.evaluation.ranking import percentile_rank, rank_hidden, recall
from stylerec.evaluation.splits import HeldOut, fixed_parts, split_users
from stylerec.recommenders.base import Recommender, Recommends
from stylerec.recommenders.baselines import Popularity

TABLES = ("baskets", "carts")
METRIC = "mpr"
MAX_TEST = 20_000
SMOOTHING = (1, 3, 10, 30, 100, 300)
MAIN = [
    "popularity",
    "co-occurrence",
    "ease",
    "logistic-mf",
    "dpp-full-rank",
    "dpp",
    "dpp-bayes",
    "mixture",
    "ours",
]
FURTHER = ["associative", "poisson", "section-popularity", "ndpp"]  # on the companion page
RIVALS = {  # the source's four, in words
    "dpp-full-rank": "a full-rank DPP",
    "poisson": "Poisson factorisation",
    "associative": "an associative classifier",
    "logistic-mf": "RecoMF (our stand-in, trained on the test's task)",
}

type Fitted = dict[str, Sequence[Recommender]]  # each has a run for each seed


def prepare(shop: Shop, settings: Settings) -> Baskets:
    """Hold out whole baskets, and hide one random item of each."""
    every = all_baskets(shop)
    usable = every.rows(every.sizes <= settings.largest_basket).filtered(min_items=2)
    fixed = fixed_parts(shop["baskets"], "basket_id", usable.users)
    test = min(0.2, MAX_TEST / len(usable))
    split = split_users(
        usable, round(0.4 * test, 9), test, hidden=0, seed=settings.seed, fixed=fixed
    )
    baskets = Baskets(
        shop, settings, every.sizes, usable, split.train, split.validation, split.test
    )
    entries.require_export(settings, baskets.allows(MAIN + FURTHER))
    return baskets


def all_baskets(shop: Shop) -> Clicks:
    return Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")


def wanted(baskets: Baskets, names: Sequence[str]) -> list[str]:
    asked = [n for n in MAIN + FURTHER if n == getattr(baskets.settings, "export_model", "")]
    return baskets.allows(dict.fromkeys([*names, *asked]))


def validate(baskets: Baskets) -> dict[str, float]:
    models = {name: fit_named(baskets, name)[0] for name in wanted(baskets, MAIN)}
    for entry in entries.entries(baskets.settings):
        own = OwnRecommender(entry, baskets.settings.seed)
        models[entry.name] = own.fit(baskets.train, baskets.validation)
    return {name: validation_mpr(baskets, model) for name, model in models.items()}


def cases(baskets: Baskets, part: str) -> str:
    return digest_of_users(getattr(baskets, part))


def compare(baskets: Baskets, results: Results, names: Sequence[str] = MAIN) -> Fitted:
    """Fit and test the named models, and also the one that `export_model` asks for."""
    settings = baskets.settings
    models: Fitted = {}
    for name in wanted(baskets, names):
        models[name] = fit_named(baskets, name)
        record(baskets, results, name, models[name])
    own: Fitted = {}

    def record_own(entry: entries.Entry, results: Results) -> None:
        runs = (OwnRecommender(entry, seed) for seed in entry.seeds(settings))
        own[entry.name] = [run.fit(baskets.train, baskets.validation) for run in runs]
        record(baskets, results, entry.name, own[entry.name])

    def on_validation() -> dict[str, float]:
        return {name: validation_mpr(baskets, runs[0]) for name, runs in models.items()}

    Contest(baskets, METRIC, cases(baskets, "test"), record_own, on_validation).open(results)
    return models | own


@dataclass
class Pooled:
    """The mean of several models' chances."""

    runs: Sequence[Recommender]

    def score(self, histories: sparse.csr_array) -> np.ndarray:
        return np.mean([run.score(histories) for run in self.runs], axis=0)


def ablate(baskets: Baskets, results: Results) -> None:
    """Test the mixture with no determinant, tuned on validation, and `ours` with no sampling."""
    chosen = best(
        baskets, [IndependentMixture(smoothing=s, seed=baskets.settings.seed) for s in SMOOTHING]
    )
    runs = [
        cached(replace(chosen, seed=seed).fit, baskets.train) for seed in baskets.settings.seeds
    ]
    record(baskets, results, "independent-mixture", runs)
    three = [fit_mixture(baskets, seed=baskets.settings.seed + n) for n in range(3)]
    record(baskets, results, "three-mixtures", [Pooled(three)])


def record(
    baskets: Baskets,
    results: Results,
    model: str,
    runs: Sequence[Recommends | Pooled],
    setting: str = "",
) -> None:
    """Record MPR, the precisions and, for a model that has one, the log-likelihood on test."""
    name, test = baskets.shop.name, baskets.test
    ranks = [cached(rank_hidden, run.score, test) for run in runs]
    results.add(name, model, "mpr", [percentile_rank(r) for r in ranks], setting)
    for k in sorted({5, *getattr(baskets.settings, "ks", ())}):
        results.add(name, model, f"precision@{k}", [recall(r, k) for r in ranks], setting)
    hits = np.mean([recall(r, 5) for r in ranks], axis=0)
    weights = np.maximum(baskets.train.counts[test.hidden.indices], 1) ** -0.5
    weighted = of_means(np.divide, hits * weights, weights)
    results.put(name, model, "weighted-precision@5", weighted, setting)
    whole, dpps = test.whole().matrix, [run for run in runs if isinstance(run, Determinantal)]
    if found := [cached(run.log_likelihood, whole) for run in dpps]:
        results.add(name, model, "log-likelihood", found, setting)


def popularity_by_rule(baskets: Baskets) -> dict[str, float]:
    """Popularity's validation MPR, by which item of a basket is hidden."""
    model, whole = Popularity().fit(baskets.train), baskets.validation.whole()
    rows = whole.matrix.sorted_indices()
    last = binary_matrix(np.arange(len(whole)), rows.indices[rows.indptr[1:] - 1], rows.shape)
    unfair = HeldOut(replace(whole, matrix=rows - last), last)
    rules = {"a random item": baskets.validation, "the last item": unfair}
    return {
        rule: percentile_rank(rank_hidden(model.score, its)).mean() for rule, its in rules.items()
    }


def completions(shop: Shop, model: Recommender) -> pd.DataFrame:
    """Ten available items for each of the shop's carts, if it has any."""
    rows = shop.tables.get("carts", shop["baskets"].head(0))
    carts = rows.groupby("basket_id", sort=False)["item_id"].agg(list).to_dict()
    found = model.recommend_from(carts, k=10, among=shop.on_sale)
    return found.rename(columns={"user_id": "basket_id"})


def export(baskets: Baskets, models: Fitted) -> Export:
    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        model = cached(replace(models[name][0]).fit, baskets.usable)
        return model, completions(baskets.shop, model)

    return hand_over(
        baskets, "completions.csv", models, lambda m: validation_mpr(baskets, models[m][0]), refit
    )
