"""Ways to set data aside before any model sees it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, select_entries, shuffled_places
from stylerec.data.shop import PARTS
from stylerec.errors import StyleRecError

MAX_HELD_OUT = 5000  # users; more would cost time, and barely narrow an interval


@dataclass(frozen=True)
class Split[T, H]:
    """Learn from `train`, make every choice on `validation`, and report `test`."""

    train: T
    validation: H
    test: H


@dataclass(frozen=True)
class HeldOut:
    """Users whose `shown` items a model may see, and whose `hidden` items it must find."""

    shown: Clicks
    hidden: sparse.csr_array

    def __len__(self) -> int:
        return len(self.shown)

    def rows(self, chosen: np.ndarray) -> HeldOut:
        return HeldOut(self.shown.rows(chosen), self.hidden[chosen])

    def at_most(self, count: int) -> HeldOut:
        """The same users, or a fixed random sample of that many."""
        return self.rows(np.sort(np.random.default_rng(0).permutation(len(self))[:count]))

    def whole(self) -> Clicks:
        return Clicks(self.shown.matrix + self.hidden, self.shown.users, self.shown.items)


def assign_parts(
    groups: pd.Index | pd.Series,
    validation: float,
    test: float,
    seed: int,
    fixed: pd.Series | None = None,
) -> np.ndarray:
    """Label each row train, validation or test. Rows of one group always get the same label.

    `validation` and `test` are shares of the groups. Labels in `fixed` (one per row) are kept,
    and a part that they lack is drawn from train.
    """
    codes, names = pd.factorize(groups, sort=True)
    part = np.zeros(len(names), dtype=int)
    if fixed is not None:
        part[codes] = pd.Index(PARTS).get_indexer(fixed)
    order = np.random.default_rng(seed).permutation(len(names))
    for number, share in ((2, test), (1, validation)):
        if not (part == number).any():
            part[order[part[order] == 0][: round(share * len(names))]] = number
    sizes = np.bincount(part, minlength=3)
    if sizes.min() < 2:
        raise StyleRecError(
            f"Too little data to split: train, validation and test would get {sizes.tolist()} "
            "cases, and each needs at least 2."
        )
    return np.array(PARTS)[part[codes]]


def split_rows(
    table: pd.DataFrame, groups: pd.Series, validation: float, test: float, seed: int
) -> Split[pd.DataFrame, pd.DataFrame]:
    """Split a table by `groups`, following its `split` column if it has one.

    Where that column puts one group on two sides, its rows on the earlier side are dropped.
    """
    if "split" in table:
        side = table["split"].map(PARTS.index)
        keep = side == side.groupby(groups).transform("max")
        table, groups = table[keep], groups[keep]
    parts = assign_parts(groups, validation, test, seed, table.get("split"))
    return Split(*(table[parts == part] for part in PARTS))


def fixed_parts(table: pd.DataFrame, by: str, ids: pd.Index) -> pd.Series | None:
    """The part that a table's `split` column gives each of `ids`, if it has that column."""
    if "split" not in table:
        return None
    parts = table[[by, "split"]].drop_duplicates().set_index(by)["split"]
    if parts.index.has_duplicates:
        raise StyleRecError(
            f"The split column puts {by} {parts.index[parts.index.duplicated()][0]!r} in two "
            f"parts. This step holds out each {by} whole: give it one part, or drop the column."
        )
    return parts[ids]


def hide(clicks: Clicks, share: float, seed: int) -> HeldOut:
    """Hide a random `share` of each row, rounded down but at least one item: 0 hides just one."""
    keys = np.random.default_rng(seed).random(clicks.matrix.nnz)
    quota = np.maximum(1, (share * clicks.sizes + 1e-9).astype(int))
    hidden = shuffled_places(clicks.matrix, keys) < np.repeat(quota, clicks.sizes)
    shown = Clicks(select_entries(clicks.matrix, ~hidden), clicks.users, clicks.items)
    return HeldOut(shown, select_entries(clicks.matrix, hidden))


def split_users(
    clicks: Clicks,
    validation: float,
    test: float,
    hidden: float,
    seed: int,
    fixed: pd.Series | None = None,
) -> Split[Clicks, HeldOut]:
    """Hold out whole users (or baskets), then hide part of what each of them has."""
    parts = assign_parts(clicks.users, validation, test, seed, fixed)
    train, *held_out = (clicks.rows(parts == part) for part in PARTS)
    return Split(train, hide(held_out[0], hidden, seed + 1), hide(held_out[1], hidden, seed + 2))
