"""Chapter 3: SCR's text encoder and click VAE, beside the usual baselines."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import EXPORTS, Settings, entries, lists, trimming
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.own import Contest, OwnRecommender
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of_users
from stylerec.chapters.styles import StyleData, split_styles, unsplit
from stylerec.data import Shop
from stylerec.evaluation.intervals import Estimate, summarise
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.titled import TitledEASE
from stylerec.scr.auc import Predictor
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.rivals import Linear, MeanGuess

TABLES = ("interactions",)
METRIC = "ndcg@20"
UNNAMED_STYLES = 8  # the width of a condition that has no labels
# The paper's baseline, as Liang and others (2018) set it. It learns more slowly than the other VAEs.
LIANG = {"hidden": 600, "latent": 200, "input_dropout": 0.5, "decoder_dropout": 0.0}
LIANG |= {"beta": 0.2, "anneal": True, "learning_rate": 3e-3}
# The means of the rows of the paper's Table 3.
PAPER_AUC = {"scr": 0.9545, "scr-gaussian": 0.9601, "scr-dirichlet": 0.9553}
PAPER_AUC |= {"logistic-regression": 0.7871, "random-forest": 0.6596}


@dataclass
class Compared:
    tuned: dict[str, Recommender]  # the baselines, ours and the reader's own, unfitted
    on_validation: dict[str, float]  # every model's NDCG@20
    vaes: dict[str, list[SCR]]


def prepare(shop: Shop, settings: Settings) -> StyleData:
    prepared = split_styles(shop, settings)
    entries.require_export(settings, [*candidates(settings), *vae_names(prepared), "ours"])
    return prepared


def candidates(settings: Settings) -> lists.Models:
    sizes = [(32, 30, 3), (128, 30, 3), (512, 30, 10)]
    return {
        "popularity": [Popularity()],
        "ials": [IALS(*size, seed=settings.seed) for size in sizes],
        "ease": [EASE(penalty) for penalty in (10, 30, 100, 300)],
    }


def vae_names(prepared: StyleData) -> list[str]:
    names = ["vae-liang", "vae-cf", "scr-no-lp", "scr"]
    return names[: 2 + prepared.has_text + bool(prepared.styles)]


def fit_text_encoder(
    prepared: StyleData, seed: int, labels: np.ndarray | None = None, **changes: Any
) -> TextEncoder:
    """From the labels that a model may see, unless other `labels` are given."""
    clicks, vectors, known = prepared.examples
    blank = TextEncoder(
        seed=seed, device=prepared.settings.device, strict=prepared.strict, **changes
    )
    return cached(blank.fit, clicks, vectors, known if labels is None else labels)


def fit_vae(prepared: StyleData, name: str, seed: int, **changes: Any) -> SCR:
    """One of `vae_names`. But for Liang's, they differ only in their condition."""
    settings, text_encoder = prepared.settings, None
    if name == "vae-liang":
        changes = LIANG | {"epochs": 3 * settings.epochs} | changes
    elif name == "scr":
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
    runs = {name: seeds[:1] if name == "vae-liang" else seeds for name in vae_names(prepared)}
    return {name: [fit_vae(prepared, name, seed) for seed in its] for name, its in runs.items()}


def style_predictors(prepared: StyleData) -> dict[str, list[Predictor]]:
    linear = Linear(prepared.style_auc("validation"), seed=prepared.settings.seed)
    return {
        "logistic-regression": [cached(linear.fit, *prepared.examples)],
        "scr": [fit_text_encoder(prepared, seed) for seed in prepared.settings.seeds],
    }


def auc_draws(prepared: StyleData, runs: list[Predictor]) -> np.ndarray:
    """The mean AUC over styles on the test items, and then in each draw of a bootstrap."""
    return cached(prepared.style_auc("test").redrawn, runs, prepared.vectors)


def errors_removed[T: (float, np.ndarray)](auc: T, rivals_auc: T) -> T:
    """The share of a rival's wrongly ordered pairs that a model does without.

    Unlike a gap in AUC, it can be as large as the paper's however good the rival is.
    """
    return 1 - (1 - auc) / np.maximum(1 - rivals_auc, 1e-6)


def compare_profiles(prepared: StyleData, results: Results, setting: str = "") -> Estimate:
    """Record each profile's AUC. Return the share of the linear model's errors that SCR removes."""
    name, predictors = prepared.shop.name, style_predictors(prepared)
    draws = {model: auc_draws(prepared, runs) for model, runs in predictors.items()}
    measure = prepared.style_auc("test")
    draws["ours"] = cached(measure.redrawn, [MeanGuess()], prepared.guesses.to_numpy())
    for model, found in draws.items():
        results.put(name, model, "style-auc", summarise(found, centre=True), setting)
    pair = draws["scr"], draws["logistic-regression"]
    gap = summarise(np.subtract(*pair), centre=True)
    results.put(name, "scr", "style-auc", gap, setting, minus="logistic-regression")
    return summarise(errors_removed(*pair), centre=True)


def choose_linear(prepared: StyleData) -> tuple[dict[str, Recommender], float]:
    """EASE and ours, unfitted, with ours's validation NDCG@20."""
    users = prepared.train, prepared.held_out("validation")
    tuned = lists.tune({"ease": candidates(prepared.settings)["ease"]}, *users)
    ease = tuned["ease"]
    assert isinstance(ease, EASE)
    plain = TitledEASE(ease.penalty, titles=prepared.masked_texts)
    point, found = cached(trimming.tune, plain, *users)
    return tuned | {"ours": replace(plain, **point)}, found


def choose(prepared: StyleData) -> Compared:
    """The book's models, as far as validation takes them."""
    users = prepared.train, prepared.held_out("validation")
    tuned = lists.tune(candidates(prepared.settings), *users)
    scores = {model: cached(lists.validation_ndcg, best, *users) for model, best in tuned.items()}
    linear, scores["ours"] = choose_linear(prepared)
    tuned |= linear
    vaes = fit_vaes(prepared)
    return Compared(
        tuned, scores | {n: max(runs[0].validation_ndcg) for n, runs in vaes.items()}, vaes
    )


def fit_own(prepared: StyleData, entry: entries.Entry, seed: int) -> OwnRecommender:
    return OwnRecommender(entry, seed).fit(prepared.train, prepared.validation)


def validation_ndcg(prepared: StyleData, model: Recommender) -> float:
    return float(ndcg(rank_hidden(model.score, prepared.held_out("validation")), 20).mean())


def validate(prepared: StyleData) -> dict[str, float]:
    own = [fit_own(prepared, e, prepared.settings.seed) for e in entries.entries(prepared.settings)]
    return choose(prepared).on_validation | {
        m.entry.name: validation_ndcg(prepared, m) for m in own
    }


def cases(prepared: StyleData, part: str) -> str:
    return digest_of_users(prepared.held_out(part))


def compare(prepared: StyleData, results: Results) -> Compared:
    """The lists. `compare_profiles` has the profiles."""
    name, settings, test = prepared.shop.name, prepared.settings, prepared.held_out("test")
    book, own = choose(prepared), {}
    ranks = {model: [rank_hidden(v.score, test) for v in vaes] for model, vaes in book.vaes.items()}
    for model, best in book.tuned.items():
        runs = lists.by_seed(best, settings)
        ranks[model] = [cached(lists.ranks_after_fit, run, prepared.train, test) for run in runs]
    for model in sorted(ranks, key=EXPORTS["03_scr"].split().index):
        results.add_rankings(name, model, ranks[model], ks={20, *settings.ks})

    def record_own(entry: entries.Entry, results: Results) -> None:
        runs = [fit_own(prepared, entry, seed) for seed in entry.seeds(settings)]
        found = [rank_hidden(run.score, test) for run in runs]
        results.add_rankings(name, entry.name, found, ks={20, *settings.ks})
        own[entry.name] = runs[0]

    digest = cases(prepared, "test")
    Contest(prepared, METRIC, digest, record_own, book.on_validation.copy).open(results)
    scores = book.on_validation | {n: validation_ndcg(prepared, run) for n, run in own.items()}
    return Compared(book.tuned | {n: replace(run) for n, run in own.items()}, scores, book.vaes)


def whole_shop(prepared: StyleData) -> StyleData:
    """Every user, every item that has a click, and every label."""
    clicks = lists.everyone(prepared.shop).filtered(min_items=1, min_users=1)
    return unsplit(prepared.shop, prepared.settings, clicks)


def refit_vae(whole: StyleData, name: str) -> SCR:
    model = fit_vae(whole, name, whole.settings.seed)
    model.disliked = lists.dislikes(whole.shop, model.clicks.items)
    return model


def refit_linear(whole: StyleData, model: Recommender) -> Recommender:
    if isinstance(model, TitledEASE):
        guesses = whole.guesses if whole.styles else None
        model = replace(model, titles=whole.masked_texts, guesses=guesses)
    return lists.refit(whole.shop, model, whole.train)


def export(prepared: StyleData, compared: Compared) -> Export:
    tuned, scores = compared.tuned, compared.on_validation

    def refit(name: str) -> tuple[Recommender, pd.DataFrame]:
        whole = whole_shop(prepared)
        model = refit_linear(whole, tuned[name]) if name in tuned else refit_vae(whole, name)
        return model, lists.recommendations(prepared.shop, model.score, model.clicks.items)

    return hand_over(prepared, "recommendations.csv", scores, scores.__getitem__, refit)
