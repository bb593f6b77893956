"""The plain tables that the lessons of chapters 0 and 1 build on.

Each is of a bounded size, and comes from the boutique if the shop lacks what the lesson needs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from stylerec.data import Shop, load, retail
from stylerec.data.download import fetch_folder
from stylerec.evaluation.periods import parts_by_time
from stylerec.recommenders.carousels import attribute_carousels

MOST_ITEMS, MOST_USERS, MOST_ROWS, FEWEST = 4000, 4000, 500_000, 50


@dataclass(frozen=True)
class Lesson:
    table: pd.DataFrame
    shop: Shop  # where it came from
    note: str = ""  # how it differs from what was asked for
    dates: tuple[pd.Timestamp, ...] = ()  # when validation starts, and when it ends


def clicks(shop: Shop) -> Lesson:
    """Rows of user_id, item_id and title."""
    log, note = _bounded(shop)
    sizes = log.groupby("user_id")["item_id"].nunique()
    if (sizes >= 5).sum() < FEWEST or log["item_id"].nunique() < FEWEST:
        return _stand_in(clicks(load("boutique")), shop, "too few customers or items")
    return Lesson(log[["user_id", "item_id", "title"]], shop, note)


def order_lines(shop: Shop) -> Lesson:
    """Uncleaned lines, with the columns of `online-retail`."""
    if shop.public and shop.name == "online-retail":
        lines = retail.raw_lines(fetch_folder(shop.name)).drop(columns="Country")
        return Lesson(lines, shop, dates=_dates(shop["interactions"]))
    log, note = _bounded(shop)
    if not _teaches_time(log):
        lack = "no dates, no titles, or too few customers who return"
        return _stand_in(order_lines(load("boutique")), shop, lack)
    lines = {
        "InvoiceNo": log.groupby(["timestamp", "user_id"]).ngroup().astype(str),
        "StockCode": (10_000 + pd.factorize(log["item_id"])[0]).astype(str),
        "Description": log["title"],
        "Quantity": 1,
        "InvoiceDate": log["timestamp"],
        "UnitPrice": 1.0,
        "CustomerID": pd.factorize(log["user_id"])[0],
    }
    note += (
        " Its tables came clean, so we have dressed them as order lines, with new numbers and a "
        "quantity and price of 1. The rules below will find nothing to remove."
    )
    return Lesson(pd.DataFrame(lines), shop, note.strip(), _dates(log))


def rentals(shops: Sequence[Shop]) -> Lesson:
    """Rows of user_id, item_id, timestamp, occasion and title."""
    note, shop = "", next((shop for shop in shops if "occasion" in shop["interactions"]), None)
    if shop is None:
        shop = load("boutique")
        note = "No data set of this run states occasions, so each dress's style stands in for one."
    log = shop["interactions"].assign(title=lambda log: log["item_id"].map(shop.titles()))
    if note:
        log["occasion"] = log["item_id"].map(shop.styles().idxmax(axis=1))
    columns = ["user_id", "item_id", "timestamp", "occasion", "title"]
    return Lesson(log[columns], shop, note, _dates(log))


def _stand_in(lesson: Lesson, shop: Shop, lack: str) -> Lesson:
    note = f"It stands in for {shop.name}, which has {lack}, until the comparison. {lesson.note}"
    return Lesson(lesson.table, lesson.shop, note.strip(), lesson.dates)


def _bounded(shop: Shop) -> tuple[pd.DataFrame, str]:
    whole = shop["interactions"]
    known = whole[whole["item_id"].isin(shop.item_ids)]
    log = known[known["item_id"].isin(known["item_id"].value_counts().index[:MOST_ITEMS])]
    sizes = log["user_id"].value_counts().sort_index()
    sizes = sizes.sample(min(len(sizes), MOST_USERS), random_state=0)
    log = log[log["user_id"].isin(sizes.index[sizes.cumsum() <= MOST_ROWS])]
    note = f"To stay quick, the lesson takes {len(log):,} of its {len(whole):,} rows."
    log = log.assign(title=log["item_id"].map(shop.titles())).reset_index(drop=True)
    return log, note if len(log) < len(known) else ""


def _dates(log: pd.DataFrame) -> tuple[pd.Timestamp, ...]:
    parts = parts_by_time(log[["user_id", "timestamp"]])
    return tuple(log["timestamp"][parts == part].min() for part in ("validation", "test"))


def _teaches_time(log: pd.DataFrame) -> bool:
    if "timestamp" not in log or log["item_id"].nunique() < FEWEST:
        return False
    start, end = _dates(log)
    firsts = log.groupby(["user_id", "item_id"])["timestamp"].min()
    old, fresh = (
        firsts.index[when].get_level_values("user_id")
        for when in (firsts < start, (start <= firsts) & (firsts < end))
    )
    named = attribute_carousels(log["title"].drop_duplicates(), 10).shape[1] > 10
    return named and len(np.intersect1d(old, fresh)) >= FEWEST
