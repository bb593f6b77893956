"""Chapter 3: SCR's text encoder and click VAE, beside the usual baselines."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import Settings, lists
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.results import Results
from stylerec.chapters.styles import StyleData, split_styles, unsplit
from stylerec.data import Shop
from stylerec.evaluation.intervals import Estimate, summarise
from stylerec.evaluation.ranking import rank_hidden
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.factors import IALS
from stylerec.scr.auc import Predictor
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.rivals import Linear

TABLES = ("interactions",)
UNNAMED_STYLES = 8  # the width of a condition that has no labels


@dataclass
class Compared:
    tuned: dict[str, Recommender]  # the baselines, unfitted
    vaes: dict[str, list[SCR]]


def prepare(shop: Shop, settings: Settings) -> StyleData:
    prepared = split_styles(shop, settings)
    baselines = lists.that_fit(candidates(settings), len(prepared.texts))
    settings.require_export([*baselines, *vae_names(prepared)])
    return prepared


def candidates(settings: Settings) -> lists.Models:
    sizes = [(32, 30, 3), (128, 30, 3), (512, 30, 10)]
    return {
        "popularity": [Popularity()],
        "ials": [IALS(*size, seed=settings.seed) for size in sizes],
        "ease": [EASE(penalty) for penalty in (10, 30, 100, 300)],
    }


def vae_names(prepared: StyleData) -> list[str]:
    return ["vae-cf", "scr-no-lp", "scr"][: 1 + prepared.has_text + bool(prepared.styles)]


def fit_text_encoder(
    prepared: StyleData, seed: int, labels: np.ndarray | None = None, **changes: Any
) -> TextEncoder:
    """From the labels that a model may see, unless other `labels` are given."""
    clicks, vectors, known = prepared.examples
    blank = TextEncoder(seed=seed, device=prepared.settings.device, **changes)
    return cached(blank.fit, clicks, vectors, known if labels is None else labels)


def fit_vae(prepared: StyleData, name: str, seed: int, **changes: Any) -> SCR:
    """One of `vae_names`. They differ only in their condition."""
    settings, text_encoder = prepared.settings, None
    if name == "scr":
        text_encoder = fit_text_encoder(prepared, seed)
    elif name == "scr-no-lp":
        blank = TextEncoder(seed=seed, device=settings.device)
        text_encoder = blank.untrained(prepared.vectors, len(prepared.styles) or UNNAMED_STYLES)
    vae = SCR(
        text_encoder, seed=seed, device=settings.device, **{"epochs": settings.epochs, **changes}
    )
    return cached(vae.fit, prepared.train, prepared.validation)


def fit_vaes(prepared: StyleData) -> dict[str, list[SCR]]:
    seeds = prepared.settings.seeds
    return {name: [fit_vae(prepared, name, seed) for seed in seeds] for name in vae_names(prepared)}


def style_predictors(prepared: StyleData) -> dict[str, list[Predictor]]:
    linear = Linear(prepared.style_auc("validation"), seed=prepared.settings.seed)
    return {
        "logistic-regression": [cached(linear.fit, *prepared.examples)],
        "scr": [fit_text_encoder(prepared, seed) for seed in prepared.settings.seeds],
    }


def mean_auc(
    prepared: StyleData,
    runs: list[Predictor],
    minus: tuple[StyleData, list[Predictor]] | None = None,
) -> Estimate:
    """The mean AUC over styles on the test items, or its paired difference from other runs'."""
    redrawn = prepared.style_auc("test").redrawn
    rival = cached(redrawn, minus[1], minus[0].vectors) if minus else 0
    return summarise(cached(redrawn, runs, prepared.vectors) - rival, centre=True)


def compare_profiles(prepared: StyleData, results: Results) -> dict[str, list[Predictor]]:
    name, predictors = prepared.shop.name, style_predictors(prepared)
    for model, runs in predictors.items():
        results.put(name, model, "style-auc", mean_auc(prepared, runs))
    gap = mean_auc(prepared, predictors["scr"], (prepared, predictors["logistic-regression"]))
    results.put(name, "scr", "style-auc", gap, minus="logistic-regression")
    return predictors


def compare(prepared: StyleData, results: Results) -> Compared:
    """The lists. `compare_profiles` has the text encoder."""
    name, settings, test = prepared.shop.name, prepared.settings, prepared.held_out("test")
    tuned = lists.tune(candidates(settings), prepared.train, prepared.held_out("validation"))
    for model, best in tuned.items():
        runs = lists.by_seed(best, settings)
        ranks = [cached(lists.ranks_after_fit, run, prepared.train, test) for run in runs]
        results.add_rankings(name, model, ranks, ks={20, *settings.ks})
    for model, vaes in (fitted := fit_vaes(prepared)).items():
        ranks = [rank_hidden(vae.score, test) for vae in vaes]
        results.add_rankings(name, model, ranks, ks={20, *settings.ks})
    return Compared(tuned, fitted)


def whole_shop(prepared: StyleData) -> StyleData:
    """Every user, every item that has a click, and every label."""
    clicks = lists.everyone(prepared.shop).filtered(min_items=1, min_users=1)
    return unsplit(prepared.shop, prepared.settings, clicks)


def refit_vae(whole: StyleData, name: str) -> SCR:
    model = fit_vae(whole, name, whole.settings.seed)
    model.disliked = lists.dislikes(whole.shop, model.clicks.items)
    return model


def export(prepared: StyleData, compared: Compared) -> Export:
    shop, tuned = prepared.shop, compared.tuned

    def on_validation(name: str) -> float:
        if name in tuned:
            return cached(
                lists.validation_ndcg, tuned[name], prepared.train, prepared.held_out("validation")
            )
        return max(compared.vaes[name][0].validation_ndcg)

    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        whole = whole_shop(prepared)
        model = (
            lists.refit(shop, tuned[name], whole.train) if name in tuned else refit_vae(whole, name)
        )
        return model, lists.recommendations(shop, model.score, model.clicks.items)

    return hand_over(
        prepared, "recommendations.csv", [*tuned, *compared.vaes], on_validation, refit
    )
