"""Chapter 1's search for each model's settings, on the validation period."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache, lru_cache
from typing import Any

import numpy as np

from stylerec.data.clicks import Clicks
from stylerec.data.timed import TimedClicks
from stylerec.evaluation.ranking import listed, ndcg
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.baselines import EASE, ItemCosine, Popularity
from stylerec.recommenders.carousels import Carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.timely import RecentPopularity, Season, Seasonal, blend
from stylerec.recommenders.titled import TitledEASE
from stylerec.recommenders.top import top_places

type Point = dict[str, Any]  # a value for each of some settings

LADDERS: dict[str, Sequence[float]] = {
    "days": (1, 3, 7, 14, 30, 60, 120, 240, 480),
    "prior_clicks": (0.001, 0.01, 0.1, 1, 10, 100, 1000),
    "neighbours": (1, 3, 10, 30, 100, 300, 1000, 3000),
    "factors": (4, 8, 16, 32, 64, 128, 256, 512),
    "confidence": (1, 3, 10, 30, 100),
    "penalty_per_confidence": (0.3, 1, 3, 12, 36, 100),  # a heavier click needs a heavier penalty
    "penalty": (3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000),
    "half_life": (1, 2, 3, 5, 7, 14, 30, 60, 120, 240, 480, 0),
    "damping": (0, 1, 5, 15, 50, 150, 500, 1500),
    "floor": (0, 0.3, 1, 3, 10, 30, 100, 300, 1000),
    "word_weight": (0, 1, 3, 7, 15, 30, 60),
    "ease_share": (0, 0.25, 0.5, 0.75, 1),
}
SEASONS = (Season(0), Season(5), Season(120, 50, 0.3))  # where a search starts: off, short, long
DEARER = 1.02  # twice the factors take over twice the time, so must gain 2%
BLENDED = ("ease", "ials")
SCORES_HELD = 40_000_000  # for each model; a large catalogue is tuned on fewer customers


def climb(value: Callable[..., float], *starts: Point) -> tuple[Point, float]:
    """From the best start, move one setting at a time along its ladder, while `value` rises."""
    value, before = cache(value), None
    best = max(starts, key=lambda point: value(**point))
    while best != before:
        before = best
        for name in before:
            rungs, place = LADDERS[name], LADDERS[name].index(best[name])
            for onward in (rungs[place + 1 :], rungs[:place][::-1]):
                for rung in onward:
                    needed = DEARER if name == "factors" and rung > best[name] else 1
                    if value(**best | {name: rung}) <= needed * value(**best):
                        break
                    best = best | {name: rung}
    return best, value(**best)


@dataclass(frozen=True)
class Choice:
    """An unfitted model, the settings that made it, and its validation NDCG@20."""

    model: Recommender
    point: Point
    ndcg: float

    @property
    def at_an_end(self) -> list[str]:
        """The settings that stopped only because their ladder did. 0 and 1 are natural ends."""
        ends = {name: {LADDERS[name][0], LADDERS[name][-1]} - {0, 1} for name in self.point}
        return [name for name, value in self.point.items() if value in ends[name]]


@dataclass
class Tuner:
    past: Clicks
    users: HeldOut
    choices: dict[str, Choice] = field(default_factory=dict)
    parts: dict[str, tuple[Seasonal, np.ndarray]] = field(default_factory=dict)  # with their scores

    def __post_init__(self) -> None:
        self.users = self.users.at_most(max(300, SCORES_HELD // len(self.past.items)))
        self.recent = cache(lambda half_life: Season(half_life).recent(self.past))

    def scores(self, model: Recommender) -> np.ndarray:
        return model.fit(self.past).score(self.users.shown.matrix).astype(np.float32, copy=False)

    def judge(self, scores: np.ndarray, **season: float) -> float:
        counts = self.past.counts
        if season:
            scores = Season(**season).apply(scores, counts, self.recent(season["half_life"]))
        places = top_places(scores.copy(), self.users.shown.matrix, 20, counts)
        return float(ndcg(listed(places, self.users.hidden), 20).mean())

    def season(self, scores: np.ndarray) -> tuple[Point, float]:
        return climb(lambda **season: self.judge(scores, **season), *map(asdict, SEASONS))

    def plain(self, name: str, make: Callable[..., Recommender], *starts: Point) -> None:
        point, found = climb(lambda **p: self.judge(self.scores(make(**p))), *starts)
        self.choices[name] = Choice(make(**point), point, found)

    def personal(self, name: str, make: Callable[..., Recommender], *starts: Point) -> None:
        """Tune a model alone and, if the clicks have dates, again under a season.

        Fitting is the slow part, so each fit is judged both ways, under a first guess at the season.
        """
        if not isinstance(self.past, TimedClicks):
            return self.plain(name, make, *starts)
        scores = lru_cache(maxsize=3)(lambda **p: self.scores(make(**p)))
        guess, _ = self.season(scores(**starts[0]))
        both = cache(lambda **p: (self.judge(scores(**p)), self.judge(scores(**p), **guess)))
        alone, without = climb(lambda **p: both(**p)[0], *starts)
        point, _ = climb(lambda **p: both(**p)[1], alone, *starts)
        season, found = self.season(scores(**point))
        if found < without:
            point, season, found = alone, asdict(Season(0)), without
        model = Seasonal([make(**point)], [1], Season(**season))
        self.choices[name] = Choice(make(**alone), alone, without)
        self.choices[f"seasonal-{name}"] = Choice(model, point | season, found)
        if name in BLENDED:
            self.parts[name] = (model, scores(**point))

    def blend(self, titles: Mapping[str, str]) -> None:
        """It starts no lower than either of its parts, with its season or without."""
        (ease, regressed), (ials, factorised) = (self.parts[name] for name in BLENDED)
        penalty = self.choices["seasonal-ease"].point["penalty"]

        @lru_cache(maxsize=2)
        def titled(weight: float) -> np.ndarray:
            return self.scores(TitledEASE(penalty, weight, dict(titles))) if weight else regressed

        def value(ease_share: float, word_weight: float, **season: float) -> float:
            parts = [titled(word_weight), factorised]
            return self.judge(blend(parts, [ease_share, 1 - ease_share]), **season)

        starts = [
            {"ease_share": share, "word_weight": weight, **asdict(part.season)}
            for share, weight, part in [(1, 0, ease), (0, 0, ials), (0.5, 3, ials)]
        ]
        point, found = climb(value, *starts)
        share, weight, *season = point.values()
        models = [TitledEASE(penalty, weight, dict(titles)), *ials.models]
        model = Seasonal(models, [share, 1 - share], Season(*season))
        self.choices["ours"] = Choice(model, point, found)


def tune(
    past: Clicks, users: HeldOut, members: np.ndarray, titles: Mapping[str, str], seed: int
) -> dict[str, Choice]:
    """Every model that these clicks can take."""
    tuner, timed = Tuner(past, users), isinstance(past, TimedClicks)

    def ials(factors: int, confidence: float, penalty_per_confidence: float) -> IALS:
        return IALS(factors, confidence * penalty_per_confidence, confidence, seed)

    tuner.plain("popularity", Popularity, {})
    if timed:
        tuner.plain("recent-popularity", RecentPopularity, *every("days"))
    tuner.personal("item-cosine", ItemCosine, {"neighbours": 30})
    tuner.personal("carousels", lambda **p: Carousels(members, **p), {"prior_clicks": 1})
    light = {"factors": 128, "confidence": 3, "penalty_per_confidence": 12}
    heavy = {"factors": 16, "confidence": 10, "penalty_per_confidence": 3}  # for sparse clicks
    tuner.personal("ials", ials, light, heavy)
    tuner.personal("ease", EASE, {"penalty": 300})
    if timed:
        tuner.blend(titles)
    return tuner.choices


def every(name: str) -> list[Point]:
    return [{name: rung} for rung in LADDERS[name]]
