"""Recommenders that use the dates of the clicks. They are fitted on `TimedClicks`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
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


@dataclass
class SeasonalEASE(EASE):
    """EASE says what suits her, from all of history. A trend says what is in season now."""

    half_life: float = 7  # days after which a click counts half towards the trend
    learns = ("recent",)

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        timed = _timed(clicks)
        super()._fit(clicks, validation)
        self.recent = timed.weighted(0.5 ** (timed.ages / self.half_life)).sum(axis=0)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        suits_her = np.maximum(histories @ self.weights, 0)
        trend = self.recent / (self.clicks.counts + 5)  # the 5 stops one sale making a trend
        return suits_her * trend

    def best_sellers(self) -> np.ndarray:
        return self.recent


def _timed(clicks: Clicks) -> TimedClicks:
    if not isinstance(clicks, TimedClicks):
        raise StyleRecError("This model needs dates. Fit it on TimedClicks.from_table(...).")
    return clicks
