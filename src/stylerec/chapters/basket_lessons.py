"""The baskets that chapter 6's lesson builds on, and its weights in the library's classes."""

from dataclasses import dataclass

from torch import Tensor

from stylerec.chapters import dpp
from stylerec.data import Clicks, Shop, load
from stylerec.dpp.averaged import BayesianMixture
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import LowRankDPP
from stylerec.evaluation.splits import HeldOut, hide
from stylerec.recommenders.baselines import CoOccurrence

MOST_ITEMS, MOST_BASKETS, MOST_CARTS, LARGEST = 400, 20_000, 2000, 8
FEWEST_ITEMS, FEWEST_BASKETS, FEWEST_CARTS = 30, 500, 30


@dataclass(frozen=True)
class Lesson:
    shop: Shop  # where it came from
    train: Clicks
    validation: HeldOut
    note: str  # how it differs from what was asked for

    def as_dpp(self, traits: Tensor) -> LowRankDPP:
        model = LowRankDPP(rank=traits.shape[1])
        model.clicks, model.samples = self.train, traits[None]
        return model

    def as_mixture(self, traits: Tensor, taste: Tensor) -> MixtureDPP:
        """With an equal share for each component."""
        model = MixtureDPP(rank=traits.shape[1], components=taste.shape[1])
        model.clicks, model.traits, model.taste = self.train, traits, taste
        model.shares = taste.new_zeros(model.components)
        return model

    def as_ours(self, traits: Tensor, taste: Tensor, counting: float) -> BayesianMixture:
        """The same, from tensors whose first axis is the sample."""
        model = BayesianMixture(rank=traits.shape[2], components=taste.shape[2], counting=counting)
        model.clicks, model.traits, model.taste = self.train, traits, taste
        model.shares, model.counter = taste[:, 0] * 0, CoOccurrence().fit(self.train)
        return model


def bounded(baskets: dpp.Baskets) -> Lesson:
    """Small baskets of the commonest items, or the boutique's if that leaves too few."""
    counts = baskets.train.counts
    kept = baskets.train.items.isin(baskets.train.commonest(MOST_ITEMS).items) & (counts > 0)

    def cut(clicks: Clicks, most: int) -> Clicks:
        clicks = Clicks(clicks.matrix[:, kept], clicks.users, clicks.items[kept])
        (rows,) = ((clicks.sizes >= 2) & (clicks.sizes <= LARGEST)).nonzero()
        return clicks.rows(rows[:: 1 + len(rows) // most])

    train, held_out = cut(baskets.train, MOST_BASKETS), cut(baskets.validation.whole(), MOST_CARTS)
    if kept.sum() < FEWEST_ITEMS or len(train) < FEWEST_BASKETS or len(held_out) < FEWEST_CARTS:
        usual = baskets.settings.but(largest_basket=LARGEST, export_model="")
        lesson = bounded(dpp.prepare(load("boutique"), usual))
        note = f"It stands in for {baskets.shop.name}, which has too few items or small baskets, "
        return Lesson(lesson.shop, lesson.train, lesson.validation, note + "until the comparison.")
    note = (
        f"To stay quick, the lesson takes {len(train):,} of its {len(baskets.train):,} training "
        f"baskets, with at most {LARGEST} items each."
    )
    validation = hide(held_out, 0, baskets.settings.seed + 1)
    return Lesson(baskets.shop, train, validation, note * (len(train) < len(baskets.train)))
