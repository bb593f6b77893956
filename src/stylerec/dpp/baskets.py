"""A shop's baskets, split for the experiment."""

from dataclasses import dataclass

from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.evaluation.ranking import percentile_rank, rank_hidden
from stylerec.evaluation.splits import HeldOut, fixed_parts, split_users
from stylerec.recommenders.base import Recommender

MAX_ITEMS = 1000  # for the costly models
MAX_TEST = 20_000


@dataclass(frozen=True)
class Baskets:
    name: str
    usable: Clicks  # the three parts together
    train: Clicks
    validation: HeldOut
    test: HeldOut
    rank: int  # as asked, or the size of the largest basket if that is more
    about: str

    @property
    def is_small(self) -> bool:
        """Whether the catalogue is small enough for the costly models."""
        return len(self.train.items) <= MAX_ITEMS

    def validation_mpr(self, model: Recommender) -> float:
        return float(percentile_rank(rank_hidden(model.score, self.validation)).mean())


def split_baskets(shop: Shop, rank: int, largest: int, seed: int) -> Baskets:
    """Hold out whole baskets of two to `largest` items, and hide one random item of each."""
    every = Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")
    usable = every.rows(every.sizes <= largest).filtered(min_items=2)
    fixed = fixed_parts(shop["baskets"], "basket_id", usable.users)
    test = min(0.2, MAX_TEST / len(usable))
    split = split_users(
        usable, validation=round(0.4 * test, 9), test=test, hidden=0, seed=seed, fixed=fixed
    )
    rank = max(rank, int(usable.sizes.max()))
    about = (
        f"It has {len(every.items):,} items. Of its {len(every):,} baskets we leave out "
        f"{(every.sizes < 2).sum():,} with one item and {(every.sizes > largest).sum():,} with over "
        f"{largest}. Then {len(split.train):,} train, {len(split.validation):,} validate and "
        f"{len(split.test):,} test. The rank is {rank}."
    )
    return Baskets(shop.name, usable, split.train, split.validation, split.test, rank, about)
