"""Chapter 6: determinantal point processes and their rivals, on completing a basket."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import Prepared, Settings
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.results import Results
from stylerec.data import Clicks, Shop
from stylerec.dpp.base import Determinantal
from stylerec.dpp.full_rank import MAX_ITEMS, FullRankDPP
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.dpp.sections import SectionPopularity
from stylerec.evaluation.intervals import of_means
from stylerec.evaluation.ranking import percentile_rank, rank_hidden, recall
from stylerec.evaluation.splits import HeldOut, fixed_parts, split_users
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import CoOccurrence, Popularity

TABLES = ("baskets", "carts")
MAX_TEST = 20_000
# These are for a small catalogue.
BEYOND: dict[str, type[Determinantal]] = {"ndpp": NonsymmetricDPP, "ours": MixtureDPP}


@dataclass
class Baskets(Prepared):
    sizes: np.ndarray  # of all the shop's baskets
    usable: Clicks  # the three parts together
    train: Clicks
    validation: HeldOut
    test: HeldOut

    @property
    def rank(self) -> int:
        return rank_for(self.usable, self.settings)

    @property
    def is_small(self) -> bool:
        """Whether the catalogue is small enough for the costly models."""
        return len(self.train.items) <= MAX_ITEMS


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
    settings.require_export(
        [*rivals(baskets), "dpp", "dpp-bayes", *(BEYOND if baskets.is_small else ())]
    )
    return baskets


def all_baskets(shop: Shop) -> Clicks:
    return Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")


def rank_for(baskets: Clicks, settings: Settings) -> int:
    """As asked, or the size of the largest basket if that is more."""
    return max(settings.rank, int(baskets.sizes.max()))


def fit[Model: Determinantal](
    kind: type[Model], train: Clicks, settings: Settings, **changes: Any
) -> Model:
    usual = {"steps": settings.steps, "seed": settings.seed, "device": settings.device}
    return cached(kind(**{"rank": rank_for(train, settings), **usual, **changes}).fit, train)


def fit_seeds[Model: Determinantal](
    kind: type[Model], baskets: Baskets, **changes: Any
) -> list[Model]:
    settings = baskets.settings.but(rank=baskets.rank)
    seeds = settings.seeds[: None if baskets.is_small else 1]
    return [fit(kind, baskets.train, settings, seed=seed, **changes) for seed in seeds]


def sample_from(point: LowRankDPP, baskets: Baskets, offset: int = 0) -> BayesianDPP:
    """A chain that starts at a point estimate."""
    n_samples = baskets.settings.n_samples
    kept = n_samples if baskets.is_small else min(n_samples, 8)  # each must score every item
    length: dict[str, Any] = {
        "burn_in": 12 * n_samples if baskets.is_small else 300,
        "n_samples": kept,
    }
    chain = BayesianDPP(rank=point.rank, seed=point.seed + offset, device=point.device, **length)
    chain.start, chain.thinning = point.samples[0], 15 * n_samples // kept
    return cached(chain.fit, baskets.train)


def rivals(baskets: Baskets) -> dict[str, Recommender]:
    settings = baskets.settings
    found: dict[str, Recommender] = {"popularity": Popularity(), "co-occurrence": CoOccurrence()}
    found |= {"associative": AssociationRules(), "poisson": PoissonFactors(seed=settings.seed)}
    found["logistic-mf"] = LogisticFactors(seed=settings.seed)
    if baskets.is_small:
        found["dpp-full-rank"] = FullRankDPP(
            steps=settings.steps, seed=settings.seed, device=settings.device
        )
        if SectionPopularity().fit(baskets.train).n_sections > 1:
            found["section-popularity"] = SectionPopularity()
    return found


def compare(baskets: Baskets, results: Results) -> dict[str, Sequence[Recommender]]:
    models: dict[str, Sequence[Recommender]] = {}
    models |= {name: [cached(model.fit, baskets.train)] for name, model in rivals(baskets).items()}
    models["dpp"] = points = fit_seeds(LowRankDPP, baskets)
    models["dpp-bayes"] = [sample_from(point, baskets) for point in points]
    for name, kind in BEYOND.items() if baskets.is_small else ():
        models[name] = fit_seeds(kind, baskets, steps=1 + baskets.settings.steps // 2)
    for name, runs in models.items():
        record(baskets, results, name, runs)
    return models


def record(
    baskets: Baskets, results: Results, model: str, runs: Sequence[Recommender], setting: str = ""
) -> None:
    """Record MPR, the precisions and, for a model that has one, the log-likelihood on test."""
    name, test = baskets.shop.name, baskets.test
    ranks = [cached(rank_hidden, run.score, test) for run in runs]
    results.add(name, model, "mpr", [percentile_rank(r) for r in ranks], setting)
    for k in (5,) if setting else sorted({5, *baskets.settings.ks}):
        results.add(name, model, f"precision@{k}", [recall(r, k) for r in ranks], setting)
    hits = np.mean([recall(r, 5) for r in ranks], axis=0)
    weights = np.maximum(baskets.train.counts[test.hidden.indices], 1) ** -0.5
    weighted = of_means(np.divide, hits * weights, weights)
    results.put(name, model, "weighted-precision@5", weighted, setting)
    whole, dpps = test.whole().matrix, [run for run in runs if isinstance(run, Determinantal)]
    if found := [cached(run.log_likelihood, whole) for run in dpps]:
        results.add(name, model, "log-likelihood", found, setting)


def validation_mpr(baskets: Baskets, model: Recommender) -> float:
    return float(percentile_rank(rank_hidden(model.score, baskets.validation)).mean())


def completions(shop: Shop, model: Recommender) -> pd.DataFrame:
    """Ten available items for each of the shop's carts, if it has any."""
    rows = shop.tables.get("carts", shop["baskets"].head(0))
    carts = rows.groupby("basket_id", sort=False)["item_id"].agg(list).to_dict()
    found = model.recommend_from(carts, k=10, among=shop.on_sale)
    return found.rename(columns={"user_id": "basket_id"})


def export(baskets: Baskets, models: dict[str, Sequence[Recommender]]) -> Export:
    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        model = cached(replace(models[name][0]).fit, baskets.usable)
        return model, completions(baskets.shop, model)

    return hand_over(
        baskets, "completions.csv", models, lambda m: validation_mpr(baskets, models[m][0]), refit
    )
