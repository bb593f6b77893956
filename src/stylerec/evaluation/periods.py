"""Splits by time: learn from the past, and predict what each customer buys for the first time."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from stylerec.data.clicks import Clicks, select_entries
from stylerec.data.shop import PARTS
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import MAX_HELD_OUT, HeldOut


@dataclass(frozen=True)
class Period:
    """What was known when a period began, and the first purchases made in it."""

    past: Clicks
    returning: HeldOut  # customers with a past
    new: HeldOut  # customers without one


def parts_by_time(table: pd.DataFrame) -> pd.Series:
    """Each row's part: from the table's `split` column if it has one, and else by its time."""
    times = table["timestamp"]
    if times.isna().any():
        raise StyleRecError(
            table.attrs.get("undated")
            or f"{times.isna().sum():,} interactions have no timestamp. Fill them in or remove "
            "them, or drop the column to split at random."
        )
    if "split" in table:
        return table["split"]
    for stage in _cuts(table):
        train, *held_out = np.bincount(stage, minlength=3) / len(stage)
        if train >= 0.45 and 0.03 <= min(held_out) <= max(held_out) <= 0.35:
            break
    return pd.Series(
        pd.array(PARTS, dtype=str).take(stage.to_numpy()), table.index, name=stage.name
    )


def _cuts(table: pd.DataFrame) -> Iterator[pd.Series]:
    """Ways to number the rows 0, 1 and 2, about 70, 15 and 15% of them, with the tidiest first."""
    times = table["timestamp"]
    validation, test = times.quantile([0.7, 0.85])
    if test - times.min() > pd.Timedelta(days=180):  # test from a 1st, and validate on a month
        month = test.normalize().replace(day=1)
        yield (times >= month - pd.DateOffset(months=1)).astype(int) + (times >= month)
    yield (times >= validation).astype(int) + (times >= test)
    # Many rows share one time. Among those, customers queue by lot, each with all her rows.
    users, names = pd.factorize(table["user_id"], sort=True)
    place = table.groupby([times, np.random.default_rng(0).permutation(len(names))[users]]).ngroup()
    validation, test = place.quantile([0.7, 0.85])
    yield (place >= validation).astype(int) + (place >= test)


def parts_at_random(table: pd.DataFrame, seed: int, like: pd.Series | None = None) -> pd.Series:
    """Deal out the distinct (user, item) pairs, in the numbers of `like` or else 70, 15 and 15%."""
    pair = table.groupby(["user_id", "item_id"]).ngroup()
    rng = np.random.default_rng(seed)
    if like is None:
        dealt = rng.choice(PARTS, pair.max() + 1, p=[0.7, 0.15, 0.15])
    else:
        dealt = np.array(PARTS)[rng.permutation(like.map(PARTS.index).groupby(pair).min())]
    return pd.Series(dealt[pair], table.index)


def periods(table: pd.DataFrame, items: pd.Index, parts: pd.Series) -> list[Period]:
    """Validation and test. As categories, the ids are hashed once for both."""
    log = table.astype({"user_id": "category", "item_id": "category"})
    return [period(log, items, parts, part) for part in PARTS[1:]]


def period(table: pd.DataFrame, items: pd.Index, parts: pd.Series, part: str) -> Period:
    """The rows of `part` as the truth, with all the earlier parts as the past."""
    earlier = table[parts.isin(PARTS[: PARTS.index(part)])]
    kind = TimedClicks if "timestamp" in table else Clicks
    both = kind.from_table(earlier, items), Clicks.from_table(table[parts == part], items)
    past, bought = (replace(clicks, users=_plain(clicks.users)) for clicks in both)
    shown = past.of(bought.users)
    fresh = bought.matrix - bought.matrix.multiply(shown.matrix)
    everyone = HeldOut(shown, select_entries(fresh, fresh.data > 0))
    has_truth, has_past = np.diff(everyone.hidden.indptr) > 0, shown.sizes > 0
    if (has_truth & has_past).sum() < 2:
        raise StyleRecError(
            f"In interactions.csv, fewer than two earlier customers buy anything new in the {part} part."
        )
    groups = (everyone.rows(has_truth & which) for which in (has_past, ~has_past))
    return Period(past, *(group.at_most(MAX_HELD_OUT) for group in groups))


def _plain(ids: pd.Index) -> pd.Index:
    return ids.astype(ids.categories.dtype) if isinstance(ids, pd.CategoricalIndex) else ids


def default_parts(table: pd.DataFrame, seed: int) -> pd.Series:
    """The table's own split; or else by time; or else, with no times, at random."""
    if "timestamp" in table:
        return parts_by_time(table)
    return table["split"] if "split" in table else parts_at_random(table, seed)
