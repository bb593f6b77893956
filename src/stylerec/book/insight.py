"""Small measurements and tables that only a page shows."""

import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import normalize, scale

from stylerec.chapters.tuning import Choice
from stylerec.data.boutique import Boutique
from stylerec.data.clicks import Clicks, binary_matrix
from stylerec.data.shop import Shop
from stylerec.data.timed import TimedClicks
from stylerec.dpp.gradient import Batch, mean_gradient
from stylerec.evaluation.ranking import auc
from stylerec.recommenders.baselines import ItemCosine
from stylerec.recommenders.carousels import OTHERS
from stylerec.recommenders.factors import IALS
from stylerec.whisper.pairs import Pairs


def settings(choices: Mapping[str, Choice]) -> pd.DataFrame:
    """What validation chose for each model, and its score there."""
    rows = [
        (name, ", ".join(f"{k} = {v:g}" for k, v in choice.point.items()), f"{choice.ndcg:.4f}")
        for name, choice in choices.items()
    ]
    return pd.DataFrame(rows, columns=["model", "settings", "validation NDCG@20"])


def measures_of_success(boutique: Boutique) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """Per dress and view: its picks, hearts and stock; its early hearts; its later picks in stock."""
    log = boutique.shop["interactions"]
    week = (log["timestamp"] - log["timestamp"].min().normalize()).dt.days // 7
    stocked = boutique.stock.stack().loc[list(zip(week, log["item_id"], strict=True))].to_numpy()

    def per_view(rows: pd.DataFrame) -> pd.DataFrame:
        events = pd.crosstab(rows["item_id"], rows["event"])
        rates = events[["pick", "heart"]].div(events["view"], axis=0)
        return rates.set_axis(["PICKS", "HEARTS"], axis=1)

    goal = per_view(log[(week >= 26) & stocked])["PICKS"]
    early = per_view(log[week < 26]).loc[goal.index, "HEARTS"]
    return per_view(log).assign(stock=100 * boutique.stock.mean()), early, goal


def cosine_costs(clicks: Clicks, rival: IALS, seed: int) -> pd.DataFrame:
    """What item cosine and iALS cost on a random eighth, quarter and half of the items, and on all
    of them, up to 8,000."""
    order, rows = np.random.default_rng(seed).permutation(len(clicks.items)), []
    for part in (8, 4, 2, 1):
        chosen = np.sort(order[: max(2, min(len(order), 8000) // part)])
        smaller = Clicks(clicks.matrix[:, chosen], clicks.users, clicks.items[chosen])
        started = time.perf_counter()
        model = ItemCosine().fit(smaller)
        between = time.perf_counter()
        replace(rival).fit(smaller)
        rows.append(
            (len(chosen), model.n_cosines, between - started, time.perf_counter() - between)
        )
    return pd.DataFrame(rows, columns=["items", "cosines", "seconds, cosine", "seconds, ials"])


def on_sale(shop: Shop, past: Clicks) -> tuple[pd.Index, str]:
    """The items that may be offered, and how we know."""
    if "available" in shop["items"]:
        return shop.on_sale, "marked so in the catalogue"
    if isinstance(past, TimedClicks):
        sold = past.weighted(past.ages < 30).sum(axis=0) > 0
        return past.items[sold], "sold in the last 30 days, since there is no record of stock"
    return shop.item_ids, "in the catalogue, since there is no record of stock"


def favourite_theme(members: pd.DataFrame, history: pd.Index) -> str:
    """The named carousel that a history holds most of, beyond its share of the catalogue."""
    excess = members.loc[history].mean() - members.mean()
    return str(excess.mask(excess.index == OTHERS, -np.inf).idxmax())


def factor_meaning(factors: np.ndarray, members: pd.DataFrame, seed: int) -> pd.DataFrame:
    """For the ten largest carousels, the held-out AUC of the best factor and the best mix."""
    sold = factors.any(axis=1)
    directions = scale(normalize(factors[sold].astype(float)))  # length is mostly popularity
    members = members[sold].drop(columns=OTHERS)
    sizes = members.sum()
    aucs = {}
    for name in sizes[sizes.between(10, len(members) - 10)].nlargest(10).index:
        inside = members[name].to_numpy()
        fit, held, fit_inside, held_inside = train_test_split(
            directions, inside, test_size=0.5, stratify=inside, random_state=seed
        )
        singles = auc(fit_inside[:, None], fit) - 0.5
        best = np.abs(singles).argmax()
        mix = LogisticRegression(alpha=100).fit(fit, fit_inside).decision_function(held)
        scores = np.c_[np.sign(singles[best]) * held[:, best], mix]
        aucs[name] = auc(held_inside[:, None], scores)
    return pd.DataFrame.from_dict(aucs, "index", columns=["one factor", "a mix of factors"])


def step_cost(n_items: int, rank: int) -> tuple[float, float]:
    """The seconds for one gradient on 100 made-up baskets (best of three), and V's megabytes."""
    rng = np.random.default_rng(0)
    traits = torch.from_numpy(rng.standard_normal((n_items, rank), np.float32)) / n_items
    baskets = binary_matrix(np.arange(400) // 4, rng.integers(n_items, size=400), (100, n_items))
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        mean_gradient(traits, Batch(baskets))
        seconds.append(time.perf_counter() - started)
    return min(seconds), traits.nbytes / 1e6


def item_names(pairs: Pairs) -> pd.Series:
    """What a page calls each item: its title, or else its text's first and three rarest words."""
    if all(pairs.titles):
        return pd.Series(pairs.titles, pairs.items)
    words = pd.Series(pairs.texts, pairs.items).str.split().explode().dropna()
    table = pd.DataFrame({"item": words.index, "word": words.to_numpy()}).drop_duplicates()
    table = table.assign(count=table.groupby("word")["word"].transform("size"))
    table.loc[~table["item"].duplicated(), "count"] = 0
    rarest = table.sort_values("count", kind="stable").groupby("item").head(4)
    names = rarest.groupby("item")["word"].agg(", ".join).reindex(pairs.items, fill_value="")
    return names.mask(np.array(pairs.titles) != "", pairs.titles)
