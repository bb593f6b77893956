"""Chapter 4: ways to steer a list towards a style, compared at equal presence."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from stylerec.chapters import Settings, lists, scr
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.results import Results
from stylerec.chapters.steering import Lists, Outcome, steer, strengths_for
from stylerec.chapters.styles import MIN_LABELS, StyleData, split_styles
from stylerec.data import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.intervals import Estimate, paired_lift
from stylerec.evaluation.lists import coverage, diversity
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.scr.model import SCR
from stylerec.scr.restyler import METHODS, ON_EASE, TRAINED, Restyler

TABLES = ("interactions",)
STRENGTHS = (0, 0.4, 0.7, 0.9, 1.1, 1.4, 1.9, 2.6)
HEADLINE = ("one-hot-dial", "rerank", *ON_EASE)
UNDER = {"rerank-ease": "ease", "ours": "ours"}  # chapter 3's models that these two steer


@dataclass
class Sweep:
    """Each method on validation at each of `STRENGTHS`, and its strength for a common lift."""

    curves: dict[str, list[Outcome]]
    lifts: dict[str, list[float]]
    lift: float
    strengths: dict[str, float]

    @property
    def able(self) -> list[str]:
        return [method for method, lifts in self.lifts.items() if max(lifts) >= self.lift]


def prepare(shop: Shop, settings: Settings) -> StyleData:
    if not (prepared := split_styles(shop, settings)).styles:
        raise StyleRecError(
            f"{shop.name} has no styles to inject. In items.csv, the items that pass the filter need "
            f"a title or a text. At least {MIN_LABELS} need a styles cell, like boho|edgy, "
            "with two or more styles among them."
        )
    settings.require_export(list(METHODS))
    return prepared


@dataclass
class Models:
    """Chapter 3's, fitted when they are first wanted."""

    prepared: StyleData

    @cached_property
    def vaes(self) -> list[SCR]:
        return [scr.fit_vae(self.prepared, "scr", seed) for seed in self.prepared.settings.seeds]

    @cached_property
    def linear(self) -> dict[str, Recommender]:
        tuned, _ = scr.choose_linear(self.prepared)
        return {name: copy(model).fit(self.prepared.train) for name, model in tuned.items()}

    def restylers(self, method: str) -> Iterator[Restyler]:
        """One for each seed. EASE has no randomness, so gets just one."""
        models = [self.linear[UNDER[method]]] if method in ON_EASE else self.vaes
        return (fit_restyler(self.prepared, model, method) for model in models)


def fit_restyler(prepared: StyleData, model: Recommender, method: str) -> Restyler:
    restyler, labels = Restyler(model, prepared.styles, method), prepared.labels_of("train")
    guesses = None
    if restyler.needs_guesses:
        guesses = np.ascontiguousarray(prepared.guesses.loc[model.clicks.items])
    if method in TRAINED:
        return cached(restyler.fit, labels, guesses)
    return restyler.fit(labels, guesses)


def lists_of(restyler: Restyler, users: HeldOut, strengths: Sequence[float]) -> list[Lists]:
    return cached(steer, restyler.plain, restyler.steer, users, len(restyler.styles), strengths)


def curve(prepared: StyleData, restyler: Restyler, users: HeldOut) -> list[Outcome]:
    """At each of `STRENGTHS`, counted with no test item's label."""
    labels = prepared.labels_for_choosing()
    return [Outcome.of([found], users, labels) for found in lists_of(restyler, users, STRENGTHS)]


def sweep(models: Models, methods: Sequence[str]) -> Sweep:
    """Every lift is over the plain lists of SCR, so equal lifts mean equal presence."""
    prepared, users = models.prepared, models.prepared.held_out("validation").at_most(2000)
    curves = {method: curve(prepared, next(models.restylers(method)), users) for method in methods}
    base = max(curves["one-hot-dial"][0].presence.mean(), 1e-9)
    lifts = {name: [o.presence.mean() / base - 1 for o in found] for name, found in curves.items()}
    return Sweep(curves, lifts, *strengths_for(prepared.settings.wanted_lift, STRENGTHS, lifts))


def plain_and_injected(prepared: StyleData, vaes: Sequence[SCR]) -> dict[str, list[Lists]]:
    """The test users' lists, by seed, before the paper's method and after it."""
    users, restylers = (
        prepared.held_out("test"),
        (Restyler(m, prepared.styles, METHODS[0]) for m in vaes),
    )
    runs = [lists_of(restyler, users, [0, 1]) for restyler in restylers]
    return {"plain": [run[0] for run in runs], "one-hot": [run[1] for run in runs]}


def read_back(vaes: Sequence[SCR], users: HeldOut, runs: Sequence[Lists]) -> tuple[np.ndarray, ...]:
    """The paper's measure: users' own profiles, and style injected × user × style read from a list."""
    encoders = [vae.text_encoder for vae in vaes if vae.text_encoder]
    own = [encoder.profiles(users.shown.matrix) for encoder in encoders]
    read = [list(map(e.profiles, run)) for e, run in zip(encoders, runs, strict=True)]
    return np.mean(own, axis=0), np.mean(read, axis=0)


def compare(models: Models, results: Results, methods: Sequence[str] = HEADLINE) -> Sweep:
    """Set the strengths on validation, and record the test lists. An `export_model` joins in."""
    prepared, users = models.prepared, models.prepared.held_out("test")
    wanted = {*methods, getattr(prepared.settings, "export_model", "")}
    swept = sweep(models, [method for method in METHODS if method in wanted])
    found = plain_and_injected(prepared, models.vaes)
    for method, strength in swept.strengths.items():
        found[method] = [lists_of(run, users, [strength])[0] for run in models.restylers(method)]
    record(prepared, results, found)
    return swept


def record(prepared: StyleData, results: Results, methods: Mapping[str, Sequence[Lists]]) -> None:
    """`methods` holds each one's lists by seed, with `plain` among them. Coverage uses one seed."""
    name, users, truth = prepared.shop.name, prepared.held_out("test"), prepared.labels.to_numpy()
    plain = Outcome.of(methods["plain"], users, truth)
    results.cases[name] = scr.cases(prepared, "test")
    for method, runs in methods.items():
        found = Outcome.of(runs, users, truth)
        presence, ndcg = found.presence.mean(axis=1), found.ndcg.mean(axis=1)
        change = paired_lift(ndcg, plain.ndcg.mean(axis=1))
        results.put(
            name, method, "presence-lift", paired_lift(presence, plain.presence.mean(axis=1))
        )
        results.put(name, method, "ndcg-kept", Estimate(*(1 + x for x in change)))
        results.add(name, method, "style-ndcg", found.style_ndcg_by_user())
        results.add(name, method, "presence", presence)
        results.add(name, method, "ndcg@20", ndcg)
        spread = [diversity(places.sign(), prepared.vectors) for run in runs for places in run]
        results.add(name, method, "diversity", spread)
        results.put(name, method, "coverage", cached(coverage, [p.sign() for p in runs[0]]))


def export(prepared: StyleData, swept: Sweep) -> Export:
    def on_validation(method: str) -> float:
        scores = [outcome.style_ndcg_by_user().mean() for outcome in swept.curves[method]]
        return float(np.interp(swept.strengths[method], STRENGTHS, scores))

    def refit(method: str) -> tuple[Restyler, Iterator[pd.DataFrame]]:
        whole = scr.whole_shop(prepared)
        if method in ON_EASE:
            model = scr.refit_linear(whole, scr.choose_linear(prepared)[0][UNDER[method]])
        else:
            model = scr.refit_vae(whole, "scr")
        restyler = fit_restyler(whole, model, method)
        restyler.strength = swept.strengths[method] or 1.0
        return restyler, injected(prepared.shop, restyler)

    return hand_over(prepared, "injected.csv", swept.able, on_validation, refit)


def injected(shop: Shop, restyler: Restyler) -> Iterator[pd.DataFrame]:
    """For each style in turn, every user's list."""
    for style in restyler.styles:
        score = partial(restyler.score, style=style)
        found = lists.recommendations(shop, score, restyler.model.clicks.items)
        found.insert(1, "style", style)
        yield found
