"""Which model should do a job: chosen on validation, and then measured on test."""

import time
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.chapters import Settings, pictures
from stylerec.chapters.exports import Export
from stylerec.chapters.jobs import USUAL, Job, Rivals, lacks
from stylerec.chapters.results import Results
from stylerec.data import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.intervals import Estimate, paired_difference
from stylerec.storefront.experiment import visits_needed


class Skipped(StyleRecError):
    """The shop lacks what a job needs, or has too little of it."""


@dataclass
class Decision:
    job: Job
    shop: Shop
    rivals: Rivals
    results: Results
    settings: Settings  # the job's own, which its exports read
    seconds: float  # to tune and compare

    def winner(self, among: list[str] | None = None) -> str:
        found = self.rivals.validation
        return max(among or found, key=lambda name: found[name].mean())

    def ties(self, among: list[str] | None = None) -> list[str]:
        """The winner, and those that validation cannot tell from it. The cheapest comes first."""
        found, best = self.rivals.validation, self.winner(among)
        return [n for n in among or found if paired_difference(found[n], found[best]).high >= 0]

    @cached_property
    def chosen(self) -> str:
        return self.ties()[0]

    def chapter_of(self, name: str) -> str:
        guests = self.rivals.guests
        return guests[0] if guests and name in guests[2] else self.job.chapter

    def export(self, name: str, out: str) -> Export:
        """Fit a model again on all the data, and write its chapter's folder inside `out`."""
        export, self.settings.export_model = self.rivals.export, name
        if (guests := self.rivals.guests) and name in guests[2]:
            export, self.settings.export_model = guests[1], guests[2][name]
        self.settings.output_dir = str(Path(out) / self.chapter_of(name))
        return replace(export(), name=name)

    def on_test(self, name: str) -> np.ndarray:
        return self.results.runs[self.shop.name, name, self.job.setting, self.job.metric].mean(
            axis=0
        )

    @cached_property
    def gain(self) -> Estimate:
        """The chosen model's test score, minus the control's."""
        pair = (self.chosen, self.rivals.control)
        return self.results.difference(self.shop.name, *pair, self.job.metric, self.job.setting)

    @property
    def hit_rates(self) -> tuple[float, float]:
        """The shares of test cases whose list held a right item: the control's, and the chosen's."""
        control, chosen = (self.on_test(n) > 0 for n in (self.rivals.control, self.chosen))
        return float(control.mean()), float(chosen.mean())

    def test_size(self, share: float = 1) -> int | None:
        """The cases in each arm of an A/B test that can find this `share` of the rise in hits."""
        before, after = self.hit_rates
        if (rise := share * (after - before)) <= 0:
            return None
        return visits_needed(np.sqrt((before + rise / 2) * (1 - before - rise / 2)), rise)


def decide(job: Job, shop: Shop, given: Settings) -> Decision:
    """`given` changes the usual settings."""
    if columns := lacks(job, shop):
        raise Skipped(f"It needs {columns}.")
    started, settings = time.perf_counter(), Settings(**USUAL | vars(given) | {"n_seeds": 1})
    settings.models, settings.epochs = getattr(settings, job.own, ""), job.epochs or settings.epochs
    try:
        prepared = job.prepare(shop, settings)
    except StyleRecError as error:
        raise Skipped(error) from None
    rivals = job.compare(prepared, results := Results(settings))
    return Decision(job, shop, rivals, results, settings, time.perf_counter() - started)


def persona_shares(shop: Shop, made: Export) -> pd.DataFrame:
    """For every item with a picture: people's shares if it was rated, and otherwise the model's."""
    assert isinstance(made.table, pd.DataFrame)
    guessed = made.table.set_index("item_id")
    return pictures.all_targets(shop).reindex(guessed.index).fillna(guessed)


def with_personas(shop: Shop, shares: pd.DataFrame, trust_photos: bool = False) -> Shop:
    """An item that has no persona among its styles gets its leading one, and any with 0.3.

    An unrated item that has clicks is left alone: chapter 4 guesses better from those than a photo does.
    """
    if "interactions" in shop.tables and not trust_photos:
        is_rated = shares.index.isin(pictures.all_targets(shop).index)
        shares = shares[is_rated | ~shares.index.isin(shop["interactions"]["item_id"].unique())]
    styles = shop.styles()
    labels = shares.ge(shares.max(axis=1).clip(upper=0.3), axis=0)
    labels = labels[~styles.filter(shares.columns).any(axis=1)[labels.index]]
    added = (labels @ ("|" + labels.columns)).reindex(shop.item_ids, fill_value="")
    items = shop["items"].assign(styles=(shop.column("styles") + added).str.strip("|").to_numpy())
    return replace(shop, tables=shop.tables | {"items": items})
