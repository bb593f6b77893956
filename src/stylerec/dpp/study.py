"""The results on a shop's baskets, and the completion of its open carts."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from stylerec.cache import cached
from stylerec.data.shop import Shop
from stylerec.dpp.base import Determinantal
from stylerec.dpp.baskets import Baskets
from stylerec.dpp.baskets import split_baskets as split_baskets
from stylerec.dpp.sections import SectionPopularity
from stylerec.evaluation.intervals import of_means
from stylerec.evaluation.ranking import percentile_rank, rank_hidden, recall
from stylerec.evaluation.results import Results
from stylerec.recommenders.base import Recommender


def model_names(baskets: Baskets) -> list[str]:
    """The models that these baskets get."""
    names = [
        "popularity",
        "co-occurrence",
        "associative",
        "poisson",
        "logistic-mf",
        "dpp",
        "dpp-bayes",
    ]
    if baskets.is_small:
        names += ["dpp-full-rank", "ndpp", "ours"]
        if SectionPopularity().fit(baskets.train).n_sections > 1:
            names.append("section-popularity")
    return names


def record(
    results: Results,
    baskets: Baskets,
    model: str,
    runs: Sequence[Recommender],
    setting: str = "",
    ks: Collection[int] = (1, 5, 10, 20),
) -> None:
    """Record MPR, the precisions and, for a model that has one, the log-likelihood on test."""
    name, test = baskets.name, baskets.test
    ranks = [cached(rank_hidden, run.score, test) for run in runs]
    results.add(name, model, "mpr", [percentile_rank(r) for r in ranks], setting)
    for k in (5,) if setting else sorted({5, *ks}):
        results.add(name, model, f"precision@{k}", [recall(r, k) for r in ranks], setting)
    hits = np.mean([recall(r, 5) for r in ranks], axis=0)
    weights = np.maximum(baskets.train.counts[test.hidden.indices], 1) ** -0.5
    weighted = of_means(np.divide, hits * weights, weights)
    results.put(name, model, "weighted-precision@5", weighted, setting)
    whole = test.whole().matrix
    if found := [
        cached(run.log_likelihood, whole) for run in runs if isinstance(run, Determinantal)
    ]:
        results.add(name, model, "log-likelihood", found, setting)


def completions(shop: Shop, model: Recommender) -> pd.DataFrame:
    """Ten available items for each of the shop's carts, if it has any."""
    rows = shop.tables.get("carts", shop["baskets"].head(0))
    carts = rows.groupby("basket_id", sort=False)["item_id"].agg(list).to_dict()
    found = model.recommend_from(carts, k=10, among=shop.on_sale)
    return found.rename(columns={"user_id": "basket_id"})
