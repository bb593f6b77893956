"""Recommenders that use the dates of the clicks. They are fitted on `TimedClicks`."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import EASE, Popularity


@dataclass
class RecentPopularity(Popularity):
    """Items by how many users they had in the last few days."""

    days: float = 14

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        timed = _timed(clicks)
        self.counts = timed.weighted(timed.ages < self.days).sum(axis=0)

    def best_sellers(self) -> np.ndarray:
        return self.counts


@dataclass(frozen=True)
class Season:
    """Multiplies any model's scores by each item's trend: the share of its sales that are recent."""

    half_life: float = 7  # days after which a sale counts half; 0 turns the season off
    damping: float = 5  # imaginary old sales, so that one sale does not make a trend
    floor: float = 0  # how much popularity is added first, for items that the model ignores

    def recent(self, clicks: Clicks) -> np.ndarray:
        if not self.half_life:
            return clicks.counts
        timed = _timed(clicks)
        return timed.weighted(0.5 ** (timed.ages / self.half_life)).sum(axis=0)

    def apply(self, scores: np.ndarray, counts: np.ndarray, recent: np.ndarray) -> np.ndarray:
        if not self.half_life:
            return scores
        suits_her = np.maximum(scores, 0)
        suits_her = suits_her + np.float32(self.floor * counts / counts.sum())
        suits_her *= np.float32(recent / np.maximum(counts + self.damping, 1))
        return suits_her


@dataclass
class Seasonal(Recommender):
    """A weighted mean of some models says what suits her, and a `Season` what is selling now."""

    models: list[Recommender]
    shares: list[float]
    season: Season
    learns = ("recent",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.recent = self.season.recent(clicks)
        self.models = [copy(model).fit(clicks, validation) for model in self.models]

    def over(self, fitted: list[Recommender]) -> Self:
        """A copy that is ready to use, on models that were all fitted on the same clicks."""
        ready = replace(self, models=fitted)
        ready.clicks, ready.disliked = fitted[0].clicks, None
        ready.recent = self.season.recent(ready.clicks)
        return ready

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        scores = blend([model.score(histories) for model in self.models], self.shares)
        return self.season.apply(scores, self.clicks.counts, self.recent)

    def best_sellers(self) -> np.ndarray:
        return self.recent


@dataclass
class SeasonalEASE(EASE):
    """EASE with a `Season`, in one class."""

    half_life: float = 7
    learns = ("recent",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        self.recent = Season(self.half_life).recent(clicks)
        super()._fit(clicks, validation)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        scores = super()._score(histories)
        return Season(self.half_life).apply(scores, self.clicks.counts, self.recent)

    def best_sellers(self) -> np.ndarray:
        return self.recent


def blend(scores: list[np.ndarray], shares: list[float]) -> np.ndarray:
    first, *others = (share * part for part, share in zip(scores, shares, strict=True))
    return sum(others, first)


def _timed(clicks: Clicks) -> TimedClicks:
    if not isinstance(clicks, TimedClicks):
        raise StyleRecError("This model needs dates. Fit it on TimedClicks.from_table(...).")
    return clicks
