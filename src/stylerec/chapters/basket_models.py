"""Chapter 6's baskets, and how each model is fitted on them and tuned on validation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import Prepared, Settings
from stylerec.chapters.cache import cached
from stylerec.data import Clicks
from stylerec.data.clicks import over
from stylerec.dpp.averaged import BayesianMixture
from stylerec.dpp.base import Determinantal
from stylerec.dpp.full_rank import MAX_ITEMS, FullRankDPP
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.long_tail import LongTail, learnable
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.dpp.sections import SectionPopularity
from stylerec.evaluation import ranking
from stylerec.evaluation.ranking import percentile_rank, rank_hidden
from stylerec.evaluation.splits import HeldOut, hide
from stylerec.recommenders.base import Recommender, Recommends
from stylerec.recommenders.baselines import EASE, CoOccurrence, Popularity

RANKS = (6, 12, 30, 60)  # for validation to choose among; each is raised to the largest basket
USUAL_RANK = 30  # where there is no search
MAX_PAIRS = 2_000_000  # in all the baskets: up to here, a chain's every step reads them all
FEWEST_BASKETS = 20  # to learn or validate on, among the commonest items
COUNTING = (0.02, 0.1, 0.3, 0.6, 0.9, 1)  # co-occurrence's share in `ours`
COSTLY = ("ndpp", "mixture", "ours")  # in a large catalogue, these rank only the commonest items


@dataclass
class Baskets(Prepared):
    sizes: np.ndarray  # of all the shop's baskets
    usable: Clicks  # the three parts together
    train: Clicks
    validation: HeldOut
    test: HeldOut

    @property
    def largest(self) -> int:
        return int(self.usable.sizes.max())

    @property
    def ranks(self) -> list[int]:
        """The ranks that validation chooses among."""
        usual = RANKS if self.is_small else [USUAL_RANK]
        asked = [self.settings.rank] if self.settings.rank else usual
        return sorted({max(rank, self.largest) for rank in asked})

    @cached_property
    def trials(self) -> HeldOut:
        """The validation baskets five times over, each time with an item hidden afresh."""
        repeated = self.validation.whole().rows(np.tile(np.arange(len(self.validation)), 5))
        return hide(repeated, 0, self.settings.seed + 1).at_most(8000)

    @property
    def is_small(self) -> bool:
        """Whether the catalogue is small enough for the costly models."""
        return len(self.train.items) <= MAX_ITEMS

    @cached_property
    def head(self) -> Baskets | None:
        """A small shop of this one's commonest items, to fit and validate on, if they fill one."""
        items = self.train.commonest(MAX_ITEMS).items
        parts = (self.usable, self.train, self.validation.whole())
        every, train, held = (learnable(over(part, items), USUAL_RANK) for part in parts)
        if min(len(train), len(held)) < FEWEST_BASKETS:
            return None
        held_out, settings = hide(held, 0, self.settings.seed), self.settings.but(n_seeds=1)
        return Baskets(self.shop, settings, self.sizes, every, train, held_out, held_out)

    @cached_property
    def counter(self) -> CoOccurrence:
        return CoOccurrence().fit(self.train)

    def allows(self, names: Iterable[str]) -> list[str]:
        """Those of the models that suit this shop."""
        barred = [] if self.is_small else ["dpp-full-rank"]
        barred += [] if self.is_small or self.head else ["ease", *COSTLY]
        names = [name for name in names if name not in barred]
        if "section-popularity" in names and SectionPopularity().fit(self.train).n_sections < 2:
            names.remove("section-popularity")
        return names


def fit[Model: Determinantal](
    kind: type[Model], train: Clicks, settings: Settings, **changes: Any
) -> Model:
    """The rank is as asked, or the size of the largest basket if that is more."""
    usual = {"steps": settings.steps, "seed": settings.seed, "device": settings.device}
    usual["rank"] = max(settings.rank, int(train.sizes.max()))
    return cached(kind(**usual | changes).fit, train)


def sample_from(point: LowRankDPP, baskets: Baskets, **changes: Any) -> BayesianDPP:
    """A chain that starts at a point estimate. Where it can read every basket in every step, its
    gradient has no noise, so it takes far longer steps, with less friction."""
    n_samples = baskets.settings.n_samples
    kept = n_samples if baskets.is_small else min(n_samples, 8)  # each must score every item
    chain: dict[str, Any] = {"rank": point.rank, "seed": point.seed, "device": point.device}
    chain |= {"burn_in": 3 * n_samples, "n_samples": kept, "thinning": 10 * n_samples // kept}
    if baskets.is_small and (baskets.usable.sizes**2).sum() <= MAX_PAIRS:
        chain |= {"batch_size": len(baskets.usable), "step_size": 0.2, "friction": 0.015}
    blank = BayesianDPP(start=point.samples[0], **chain | changes)
    for step_size in (blank.step_size, blank.step_size / 10, blank.step_size / 100):
        found = cached(replace(blank, step_size=step_size).fit, point.clicks)
        # Rare items have short vectors, which too long a step throws far away. Then start again.
        if baskets.is_small or found.samples[-1].norm() < 2 * point.samples[0].norm():
            break
    return found


def fit_at(baskets: Baskets, name: str, rank: int, seed: int) -> LowRankDPP:
    """`dpp` or `dpp-bayes`."""
    point = fit(LowRankDPP, baskets.train, baskets.settings, rank=rank, seed=seed)
    return point if name == "dpp" else sample_from(point, baskets)


def rank_search(baskets: Baskets) -> pd.DataFrame:
    """The validation MPR of `dpp` and of `dpp-bayes`, with a row for each rank."""
    found, seed = pd.DataFrame(index=baskets.ranks), baskets.settings.seed
    for name in ("dpp", "dpp-bayes"):
        models = [fit_at(baskets, name, rank, seed) for rank in baskets.ranks]
        found[name] = [validation_mpr(baskets, model) for model in models]
    return found


def fit_named(baskets: Baskets, name: str) -> Sequence[Recommender]:
    settings, train = baskets.settings, baskets.train
    seeds = settings.seeds[: None if baskets.is_small else 1]
    match name:
        case _ if name in COSTLY and not baskets.is_small and baskets.head:
            heads: Sequence[Any] = fit_named(baskets.head, name)
            return [LongTail(heads[0], MAX_ITEMS).beside(baskets.counter)]
        case "ease" if not baskets.is_small and baskets.head:  # a fit is slow, so tune it there
            return [replace(fit_named(baskets.head, name)[0]).fit(train)]
        case "co-occurrence":
            return [baskets.counter]
        case "dpp" | "dpp-bayes":
            rank, *others = baskets.ranks
            rank = int(rank_search(baskets)[name].idxmax()) if others else rank
            return [fit_at(baskets, name, rank, seed) for seed in seeds]
        case "mixture":
            return [fit_mixture(baskets, seed=seed) for seed in seeds]
        case "ours":
            return [fit_ours(baskets)]
        case "ndpp":
            return [fit_nonsymmetric(baskets, seed) for seed in seeds]
        case "dpp-full-rank":
            return [fit(FullRankDPP, train, settings.but(rank=0))]  # so every rank shares one fit
        case "logistic-mf":
            penalties = (0.3, 1.0, 3.0, 10.0) if baskets.is_small else (1.0,)
            steps = min(LogisticFactors.steps, 5 * settings.steps // 3)  # fewer in a quick run
            blank = LogisticFactors(steps=steps, seed=seeds[0])
            return [best(baskets, [replace(blank, penalty=a) for a in penalties])]
        case "ease":
            return [best(baskets, [EASE(penalty) for penalty in (1, 10, 100, 1000, 10_000)])]
    rivals = {
        "popularity": Popularity(),
        "section-popularity": SectionPopularity(),
        "associative": AssociationRules(),
        "poisson": PoissonFactors(seed=settings.seed),
    }
    return [cached(rivals[name].fit, train)]


def fit_nonsymmetric(baskets: Baskets, seed: int) -> NonsymmetricDPP:
    settings = baskets.settings
    rank, steps = max(settings.rank or USUAL_RANK, baskets.largest), 1 + settings.steps // 2
    return fit(NonsymmetricDPP, baskets.train, settings, seed=seed, rank=rank, steps=steps)


def mixture_rank(baskets: Baskets) -> int:
    """A mixture's vectors need only repel, and do that best with little room to spare."""
    return max(baskets.settings.rank or baskets.largest + 2, baskets.largest)


def fit_mixture(baskets: Baskets, **changes: Any) -> MixtureDPP:
    size = {"rank": mixture_rank(baskets), "steps": 1 + baskets.settings.steps // 2}
    return fit(MixtureDPP, baskets.train, baskets.settings, **size | changes)


def fit_ours(baskets: Baskets) -> BayesianMixture:
    """One run pools three chains. Validation chooses co-occurrence's share."""
    settings = baskets.settings
    length = {"steps": 1 + settings.steps // 8, "n_samples": 1 + settings.n_samples // 4}
    model = fit(BayesianMixture, baskets.train, settings, rank=mixture_rank(baskets), **length)
    sampled, counted = cached(model.parts, (trials := baskets.trials).shown.matrix)

    def blended_mpr(share: float) -> float:
        scores = (1 - share) * sampled + share * counted
        return percentile_rank(ranking.rank(scores, trials.hidden, trials.shown.matrix)).mean()

    model.counting = max(COUNTING, key=blended_mpr)
    return model


def best[Model: Recommends](baskets: Baskets, candidates: Iterable[Model]) -> Model:
    fitted: list[Any] = [cached(model.fit, baskets.train) for model in candidates]
    return (
        max(fitted, key=lambda model: validation_mpr(baskets, model)) if fitted[1:] else fitted[0]
    )


def validation_mpr(baskets: Baskets, model: Recommends) -> float:
    return float(percentile_rank(cached(rank_hidden, model.score, baskets.trials)).mean())
