"""What a page says about the data and the models that a chapter prepared."""

from collections.abc import Collection, Mapping

import pandas as pd

from stylerec.book.page import compare
from stylerec.chapters.basket_models import Baskets
from stylerec.chapters.dpp import Fitted
from stylerec.chapters.injection import Sweep
from stylerec.chapters.lists import Models, that_fit
from stylerec.chapters.results import Results
from stylerec.chapters.styles import StyleData
from stylerec.data import Shop
from stylerec.evaluation.intervals import Estimate
from stylerec.personas.backbones import Backbone, Pretrained
from stylerec.personas.head import Head
from stylerec.pretrained import model_label
from stylerec.recommenders.ease import DENSE_ITEMS

FALLBACK = (
    "A list is shorter if those run out. A user with no click that the model knows gets the "
    "best-sellers. Items that it does not know follow all the others, by their number of clicks."
)


def about_large_models(grids: Models, n_items: int) -> str:
    """Which models cannot take a catalogue of this size, if any."""
    return " ".join(
        f"{name} steps aside: it holds an items × items matrix, so takes {DENSE_ITEMS:,} "
        f"items at most, and there are {n_items:,}."
        for name in grids
        if name not in that_fit(grids, n_items)
    )


def about_absent(shop: Shop, models: Collection[str]) -> str:
    """Why some of chapter 1's models are not among these."""
    if "recent-popularity" in models:
        return ""
    return (
        "It has no timestamps, so no model follows the season. Unless it has a split of its own, it is "
        "split at random."
    )


def about_the_blend(results: Results, dataset: str, chosen: Mapping[str, float]) -> list[str]:
    """Chapter 1's `ours` against the better list of best-sellers, and against its best rival."""
    found = results.frame(dataset, "").query("metric == 'ndcg@20'").set_index("model")["value"]
    simple, rival = str(found.filter(like="popularity").idxmax()), str(found.drop("ours").idxmax())
    gap = results.difference(dataset, "ours", rival, "ndcg@20")
    said = [f"Its strongest rival is {rival}.", compare("ours", rival, "ndcg@20", gap, spec="+.4f")]
    if found[simple]:
        lift = results.lift(dataset, "ours", simple, "ndcg@20")
        said.insert(0, f"Over {simple}, ours changes NDCG@20 by {lift:+z.0%}.")
    if (share := chosen["ease_share"]) == 0:
        return [*said, "Validation gave EASE no share of the blend, so here it is seasonal iALS."]
    return [*said, f"Validation gave EASE {share:.0%} of the blend."]


def about_network(shop: Shop, network: Backbone) -> str:
    if isinstance(network, Pretrained):
        name = model_label(network.source)
        return f"The frozen network is {name}, on pictures of {network.size} pixels."
    assert shop.pretraining
    return (
        f"The frozen network is a VGG11 that we pre-train here, once, on {len(shop.pretraining()[1]):,} "
        f"other pictures with one label each. It takes pictures of {network.size} pixels, so its last "
        "pooling is left out. Unlike the post's, it rescales each layer's outputs as it learns (batch "
        "normalisation), and has no dropout between its hidden layers."
    )


def about_overfitting(head: Head) -> str:
    """Whether the validation loss ended more than 5% above its lowest."""
    loss = head.history["validation loss"]
    rise = loss.iloc[-1] / loss.min() - 1
    answer = "Yes, if we had kept the last epoch" if rise > 0.05 else "No"
    return f"Did we overfit? {answer}: the validation loss ends {rise:.0%} above its lowest."


def about_filter(prepared: StyleData) -> str:
    n_items, n_users = prepared.limits
    return f"We keep the users with {n_items} items or more, and the items with {n_users} users."


def about_strengths(swept: Sweep) -> list[str]:
    strengths = ", ".join(f"{method} {value:.2f}" for method, value in swept.strengths.items())
    said = [f"We compare at a lift of {swept.lift:.2f}. The strengths for it are: {strengths}."]
    if short := ", ".join(method for method in swept.lifts if method not in swept.able):
        said.append(f"These fall far short of it, and are shown at their best: {short}.")
    return said


def about_wishes(results: Results, dataset: str, group: str) -> list[str]:
    """What knowing the wish is worth, and how much of that plain counting gets."""
    said = [f"{group.capitalize()}, by wish-ndcg:"]
    for rival in ("plain", "wish-popularity"):
        if results.get(dataset, rival, "wish-ndcg", group).value:
            lift = results.lift(dataset, "ours", rival, "wish-ndcg", group)
            outcome = "beats" if lift.low > 0 else "loses to" if lift.high < 0 else "ties with"
            said.append(f"Ours {outcome} {rival}, at {lift:+z.0%}.")
    return said


def about_baskets(baskets: Baskets) -> str:
    sizes, largest = baskets.sizes, baskets.settings.largest_basket
    return (
        f"It has {len(baskets.train.items):,} items. Of its {len(sizes):,} baskets we leave out "
        f"{(sizes < 2).sum():,} with one item and {(sizes > largest).sum():,} with over "
        f"{largest}. Then {len(baskets.train):,} train, {len(baskets.validation):,} validate and "
        f"{len(baskets.test):,} test."
    )


def about_ranks(models: Fitted) -> str:
    point, chain = (vars(models[name][0])["rank"] for name in ("dpp", "dpp-bayes"))
    return f"The rank is {point} for dpp, and {chain} for dpp-bayes."


def about_mixing(r_hats: pd.Series) -> str:
    if r_hats.isna().any():
        return "These chains are too short to be checked."
    if r_hats.max() <= 1.05:
        return f"The chains agree: the largest R-hat is {r_hats.max():.2f}."
    doubtful = "; ".join(f"{name}, {value:.2f}" for name, value in r_hats[r_hats > 1.05].items())
    return f"The chains have not fully mixed. R-hat is above 1.05 for: {doubtful}."


def about_gap(model: str, rival: str, gap: Estimate) -> str:
    """A difference in MPR, where under half a point counts as equal."""
    if abs(gap.value) < 0.5:
        return f"On mpr, {model} is level with {rival}: the paired difference is {gap:+z.2f}."
    return compare(model, rival, "mpr", gap, spec="+.2f")
