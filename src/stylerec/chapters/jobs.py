"""The jobs that a shop may want done. Each calls its chapter, and lines up the rival models."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import (
    Settings,
    arrivals,
    baselines,
    dpp,
    entries,
    injection,
    lists,
    personas,
    pictures,
    scr,
    whisper,
)
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export
from stylerec.chapters.results import Results
from stylerec.chapters.steering import Outcome, steer
from stylerec.chapters.styles import StyleData, unsplit
from stylerec.data import Shop
from stylerec.data.shop import REQUIRED_COLUMNS
from stylerec.evaluation.periods import Period
from stylerec.evaluation.ranking import ndcg, rank, rank_hidden, recall, reciprocal_rank
from stylerec.personas.metrics import kl
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import Popularity

# The chapters' parameters, but with one seed and shorter runs for the basket models.
USUAL: dict[str, Any] = {"seed": 0, "device": "auto", "export_model": "", "ks": [10]}
USUAL |= {"models": "", "matchers": "", "heads": "", "n_carousels": 100}
USUAL |= {"tested": True}  # if not, a job may leave out what only its test scores need
USUAL |= {"backbone": "auto", "picture_size": 112, "pretrain_epochs": 1, "n_raters": 10}
USUAL |= {"n_train": 5000, "n_validation": 500, "n_test": 2000}
USUAL |= {"min_items": 0, "min_users": 0, "labelled_share": 0.6, "word2vec": "", "epochs": 12}
USUAL |= {"wanted_lift": 3.0, "encoder": "auto", "whisper_encoder": "", "whisper_epochs": 2}
USUAL |= {"keywords": "", "rank": 10, "largest_basket": 30, "steps": 300, "n_samples": 20}

CHEAPEST_FIRST = (
    "popularity recent-popularity carousels seasonal-carousels item-cosine seasonal-item-cosine "
    "ials seasonal-ials ease seasonal-ease trimmed-ease ours vae-cf scr"
)
OF_CHAPTER_3 = {"trimmed-ease": "ours", "vae-cf": "vae-cf", "scr": "scr"}  # with their ids there


@dataclass
class Rivals:
    """Their test scores are with the results."""

    validation: dict[str, np.ndarray]  # each case's score, with higher for better; cheapest first
    control: str  # what a shop would do with no model
    export: Callable[[], Export]  # of the job's `export_model`, into its `output_dir`
    # The models of another chapter: its folder, its export, and their ids there.
    guests: tuple[str, Callable[[], Export], dict[str, str]] | None = None


@dataclass(frozen=True)
class Job:
    title: str
    chapter: str
    table: str
    prepare: Callable[[Shop, Settings], Any]
    compare: Callable[[Any, Results], Rivals]
    metric: str
    setting: str = ""
    own: str = ""  # the parameter that names a reader's classes for it
    epochs: int = 0  # if not the click VAEs'


def lists_for_users(prepared: baselines.Periods, results: Results) -> Rivals:
    """Chapter 1's models and chapter 3's, all on chapter 1's periods."""
    shop, settings, period = prepared.shop, prepared.settings, prepared.validation
    choices = baselines.compare(prepared, results)
    models = {n: runs[0] for n, runs in baselines.fit(choices, period.past, settings.seeds).items()}
    found = {name: _ndcg(model, period) for name, model in models.items()}
    models.clear()

    def styled(period: Period) -> StyleData:
        return unsplit(shop, settings, period.past)

    early, late = replace(styled(period), validation=period.returning), styled(prepared.test)
    linear = scr.choose_linear(early)[0]
    fits: dict[str, Callable[[StyleData], Recommender]] = {
        its: partial(scr.fit_vae, name=its, seed=settings.seed) for its in scr.vae_names(early)
    }
    fits["ours"] = lambda data: lists.fitted(linear["ours"], data.train)
    guests = {name: its for name, its in OF_CHAPTER_3.items() if its in fits}
    for name, its in guests.items():
        found[name] = _ndcg(fits[its](early), period)
        if settings.tested:
            ranks = baselines.ranks_as_served(fits[its](late), prepared.test.returning)
            results.add_rankings(shop.name, name, [ranks], ks={20, *settings.ks})

    found = _in_order(found, CHEAPEST_FIRST.split())
    control = max((n for n in found if n.endswith("popularity")), key=lambda n: found[n].mean())
    export = partial(scr.export, late, scr.Compared(linear, {}, {}))
    return Rivals(found, control, partial(baselines.export, prepared), ("03_scr", export, guests))


def new_arrivals(prepared: arrivals.Launches, results: Results) -> Rivals:
    chosen, settings = arrivals.compare(prepared, results), prepared.settings
    return Rivals(
        chosen.on_validation,
        "random",
        lambda: arrivals.export(prepared, chosen, settings.export_model),
    )


def lists_in_a_style(prepared: StyleData, results: Results) -> Rivals:
    """The control is the best-sellers among the items that are guessed to have the style."""
    models, users = injection.Models(prepared), prepared.held_out("validation")
    tested, found = prepared.settings.tested, {}
    swept = (
        injection.compare(models, results)
        if tested
        else injection.sweep(models, injection.HEADLINE)
    )
    for name in swept.able:
        lists_ = injection.lists_of(next(models.restylers(name)), users, [swept.strengths[name]])
        found[name] = Outcome.of(lists_, users, prepared.labels_for_choosing()).style_ndcg_by_user()
    test, has = prepared.held_out("test"), prepared.guesses.to_numpy()
    popular = Popularity().fit(prepared.train).score
    control = steer(popular, lambda _, plain, wish: plain * (has @ wish), test, has.shape[1], [1])
    scores = Outcome.of(control, test, prepared.labels.to_numpy()).style_ndcg_by_user()
    results.add(prepared.shop.name, "popularity", "style-ndcg", scores)
    return Rivals(
        _in_order(found, ["rerank-ease", "ours", "rerank"]),
        "popularity",
        partial(injection.export, prepared, swept),
    )


def answers_to_requests(prepared: whisper.Requests, results: Results) -> Rivals:
    models, pairs = whisper.compare(prepared, results), prepared.split.validation
    found = {
        name: reciprocal_rank(rank(prepared.study.score(model, pairs), pairs.right))
        for name, model in models.items()
        if name not in ("random", "popularity")  # these ignore the request
    }
    return Rivals(found, "popularity", partial(whisper.export, prepared, models))


def cart_completions(prepared: dpp.Baskets, results: Results) -> Rivals:
    """A shop shows ten items, so they are judged by those, and not by MPR."""
    models, trials, found = dpp.compare(prepared, results), prepared.trials, {}
    for name, (model, *_) in models.items():
        hits = pd.Series(recall(cached(rank_hidden, model.score, trials), 10))
        found[name] = hits.groupby(trials.shown.users).mean().to_numpy()  # a basket is one case
    return Rivals(found, "popularity", partial(dpp.export, prepared, models))


def personas_from_photos(prepared: personas.Photos, results: Results) -> Rivals:
    personas.compare(prepared, results)
    tried = personas.candidates(prepared, entries.entries(prepared.settings))
    found = {
        name: -kl(its.validation.targets, head.predict(its.validation.layers))
        for name, (_, head, its) in tried.items()
    }
    return Rivals(found, "prior", partial(personas.export, prepared))


def _ndcg(model: Recommender, period: Period) -> np.ndarray:
    return ndcg(baselines.ranks_as_served(model, period.returning), 20)


def _in_order[T](found: dict[str, T], order: Iterable[str]) -> dict[str, T]:
    return {name: found[name] for name in order if name in found} | found


def lacks(job: Job, shop: Shop) -> str:
    """The columns that would unlock a job, or nothing if it can run."""
    if job.table == "ratings":
        needs = "a picture's file in the items' column image, and a table of ratings or votes"
        return "" if pictures.has_personas(shop) else f"{needs} with a column for each persona"
    if job.table not in shop.tables:
        return (
            f"a table of {job.table}, with the columns {' and '.join(REQUIRED_COLUMNS[job.table])}"
        )
    if job is JOBS["styles"] and not shop.column("styles").any():
        return "the items' column styles, with cells such as boho|edgy"
    if job is JOBS["arrivals"] and not arrivals.is_described(shop):
        return "one of the items' columns title, text, styles and image"
    return ""


JOBS = {
    "personas": Job(
        "Personas from photos",
        "02_personas",
        "ratings",
        personas.prepare,
        personas_from_photos,
        "kl",
        own="heads",
        epochs=100,
    ),
    "lists": Job(
        "Lists for customers",
        "01_baselines",
        "interactions",
        baselines.prepare,
        lists_for_users,
        "ndcg@20",
        own="models",
    ),
    "arrivals": Job(
        "New arrivals",
        "03_scr",
        "interactions",
        arrivals.prepare,
        new_arrivals,
        "ndcg@10",
        arrivals.SETTING,
    ),
    "styles": Job(
        "Lists in a style",
        "04_injection",
        "interactions",
        injection.prepare,
        lists_in_a_style,
        "style-ndcg",
    ),
    "search": Job(
        "Answers to requests",
        "05_whisper",
        "requests",
        whisper.prepare,
        answers_to_requests,
        "recall@10",
        own="matchers",
        epochs=20,
    ),
    "carts": Job(
        "Completing carts",
        "06_dpp",
        "baskets",
        dpp.prepare,
        cart_completions,
        "precision@10",
        own="models",
    ),
}
