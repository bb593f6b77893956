"""Chapter 4: ways to steer SCR towards a style, compared at equal presence."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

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
from stylerec.scr.model import SCR
from stylerec.scr.restyler import METHODS, TRAINED, Restyler
from stylerec.scr.steering import guess_styles

TABLES = ("interactions",)
STRENGTHS = (0, 0.4, 0.7, 0.9, 1.1, 1.4, 1.9, 2.6)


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
    settings.require_export(list(METHODS))
    if not (prepared := split_styles(shop, settings)).styles:
        raise StyleRecError(
            f"{shop.name} has no styles to inject. In items.csv, the items that pass the filter need "
            f"a title or a text. At least {MIN_LABELS} need a styles cell, like boho|edgy, "
            "with two or more styles among them."
        )
    return prepared


def fit_models(prepared: StyleData) -> list[SCR]:
    return [scr.fit_vae(prepared, "scr", seed) for seed in prepared.settings.seeds]


def fit_restyler(prepared: StyleData, model: SCR, method: str) -> Restyler:
    restyler, labels = Restyler(model, prepared.styles, method), prepared.labels_of("train")
    guesses = cached(guess_styles, *prepared.examples) if restyler.needs_guesses else None
    return (
        cached(restyler.fit, labels, guesses)
        if method in TRAINED
        else restyler.fit(labels, guesses)
    )


def lists_of(restyler: Restyler, users: HeldOut, strengths: Sequence[float]) -> list[Lists]:
    n_styles = len(restyler.styles)
    return cached(steer, restyler.model.score, restyler.steer, users, n_styles, strengths)


def sweep(prepared: StyleData, model: SCR) -> Sweep:
    users, labels = prepared.held_out("validation").at_most(2000), prepared.labels_for_choosing()
    curves = {}
    for method in METHODS:
        by_strength = lists_of(fit_restyler(prepared, model, method), users, STRENGTHS)
        curves[method] = [Outcome.of([found], users, labels) for found in by_strength]
    base = max(curves["rerank"][0].presence.mean(), 1e-9)
    lifts = {name: [o.presence.mean() / base - 1 for o in curve] for name, curve in curves.items()}
    return Sweep(curves, lifts, *strengths_for(prepared.settings.wanted_lift, STRENGTHS, lifts))


def compare(prepared: StyleData, results: Results) -> Sweep:
    """Set the strengths on validation, and record every method's test lists."""
    models, users = fit_models(prepared), prepared.held_out("test")
    swept, found = sweep(prepared, models[0]), dict[str, list[Lists]]()
    for model in models:
        ends = lists_of(fit_restyler(prepared, model, "one-hot-dial"), users, [0, 1])
        its = dict(zip(["plain", "one-hot"], ends, strict=True))
        for method, strength in swept.strengths.items():
            (its[method],) = lists_of(fit_restyler(prepared, model, method), users, [strength])
        for method in its:
            found.setdefault(method, []).append(its[method])
    record(prepared, results, found)
    return swept


def record(prepared: StyleData, results: Results, methods: Mapping[str, Sequence[Lists]]) -> None:
    """`methods` holds each one's lists by seed, with `plain` among them. Coverage uses one seed."""
    name, users, truth = prepared.shop.name, prepared.held_out("test"), prepared.labels.to_numpy()
    plain = Outcome.of(methods["plain"], users, truth)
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
        curve = [outcome.style_ndcg_by_user().mean() for outcome in swept.curves[method]]
        return float(np.interp(swept.strengths[method], STRENGTHS, curve))

    def refit(method: str) -> tuple[Restyler, Iterator[pd.DataFrame]]:
        whole = scr.whole_shop(prepared)
        restyler = fit_restyler(whole, scr.refit_vae(whole, "scr"), method)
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
