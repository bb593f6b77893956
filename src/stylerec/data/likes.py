"""Tells the rows that show a liking from returns, cancellations and low ratings."""

import re

import numpy as np
import pandas as pd

from stylerec.data.cells import NO, NULLS, is_among, lenient_numbers
from stylerec.data.sources import EVENTS, Source, plain_name

WORDS = {
    # A look, or the news of a parcel, counts but does not take back a return.
    "glance": "view viewed click clicked page_view page_viewed pageview view_item product_view "
    "completed fulfilled shipped delivered",
    "like": "like liked heart hearted favourite favourited favorite favorited save saved wishlist "
    "wishlisted add_to_wishlist pick picked cart add_to_cart added_to_cart addtocart buy bought "
    "purchase purchased order ordered transaction sale sold paid rent rented rental",
    "undo": "dislike disliked unlike unliked unheart refund refunded return returned cancel "
    "cancelled canceled cancellation void voided chargeback",
    "ignore": "impression",
}
MEANINGS = {word: meaning for meaning, words in WORDS.items() for word in words.split()}
UNDONE = re.compile(r"(^|_)(refunded|returned|cancell?ed|voided)(_|$)")
FEW_VALUES = 30  # a column with more is no list of events
BY_ORDER = "If only an order's first line has it, name the column of order numbers"


def as_events(column: pd.Series, source: Source) -> pd.Series:
    """The column as it is, once every event in it has a meaning."""
    if "" in (events := unknown_events(column, source)):
        problem = f"is empty. If that is a like, give like: ['']. {BY_ORDER}"
        source.refuse(column, column == "", problem, per_order="ITS COLUMN")
    problem = f"is not an event that we know. Sort these: {', '.join(events[:FEW_VALUES])}"
    lists = {meaning: [*source.listed(meaning), "SOME"] for meaning in EVENTS}
    source.refuse(column, column.isin(events), problem, **lists)
    return column


def unknown_events(column: pd.Series, source: Source) -> list[str]:
    events = column.drop_duplicates()
    return events[_meanings(events, source).isna()].tolist()


def undone_elsewhere(unread: pd.DataFrame, source: Source, read: pd.Index) -> pd.Series:
    """The rows that other columns mark as returned. Such a column must be `undone_by` or `unrelated`."""
    named, unrelated = ([*map(plain_name, source.listed(k))] for k in ("undone_by", "unrelated"))
    if missing := set(named) - set(unread):
        raise source.refusal(
            f"{source.path.name} has no spare column {min(missing)}.", undone_by=[]
        )
    undone = pd.Series(False, unread.index)
    for name, column in unread.drop(columns=unrelated, errors="ignore").items():
        marked = _marks_undoing(str(name), column, source)
        if name not in named:
            problem = "looks like the mark of a return. If it is not, list the column as unrelated"
            source.refuse(column, marked, problem, undone_by=[*source.listed("undone_by"), name])
            is_rating = re.search("rating|stars", str(name)) and source.table == "interactions"
            if is_rating and "rating" not in {*read, *source.stated}:
                problem = "looks like a rating. If it is not hers, list the column as unrelated"
                source.refuse(column, lenient_numbers(column) < 3, problem, rating=name)
        elif (
            (column[~marked] != "").any()
            and not UNDONE.search(str(name))
            and "per_order" not in source.stated
        ):
            source.refuse(column, column == "", f"is empty. {BY_ORDER}", per_order="ITS COLUMN")
        undone |= marked
    return undone


def _marks_undoing(name: str, column: pd.Series, source: Source) -> pd.Series:
    if UNDONE.search(name):  # such as "Cancelled at" or "Refunded amount"
        return ~column.str.lower().isin(["", *NO, *NULLS]) & (lenient_numbers(column) != 0)
    if re.search("quantity|qty|units", name):
        return column.str.match(r"[-(]\s*[1-9]")
    if len(values := column.drop_duplicates()) > FEW_VALUES and name not in source.listed(
        "undone_by"
    ):
        values = values.head(0)
    return column.isin(
        values[(_meanings(values, source) == "undo") | values.map(_word).map(UNDONE.search).notna()]
    )


def sort_out(
    table: pd.DataFrame, source: Source, scale: tuple[float, float], marked: pd.Series
) -> tuple[pd.Series, pd.DataFrame]:
    """Which rows count as likes, and the pairs of user (or basket) and item that were undone.

    An undoing cancels the pair's earlier rows. Only a later like, not a mere look, restores it.
    """
    pair = ["user_id" if "user_id" in table else "basket_id", "item_id"]
    blank = pd.Series(np.nan, table.index)
    rating, quantity = table.get("rating", blank), table.get("quantity", blank)
    meaning = _meanings(table["event"], source) if "event" in table else blank
    counts = (meaning != "ignore") & (quantity != 0)
    undoes = (meaning != "ignore") & (
        (meaning == "undo") | marked | (rating < sum(scale) / 2) | (quantity < 0)
    )
    if not undoes.any():
        return counts, table[pair].head(0)

    rows = table[is_among(table[pair[0]], table.loc[undoes, pair[0]])]  # the others need no look
    order = rows.get("timestamp", blank[rows.index]).rank(method="dense")
    undone_at = order.fillna(np.inf).where(undoes).groupby([rows[c] for c in pair]).transform("max")
    later = (order > undone_at) & counts[rows.index]
    restores = later & (meaning[rows.index] != "glance")
    restored = restores.groupby([rows[c] for c in pair]).transform("any")
    counts[rows.index] &= undone_at.isna() | (later & restored)
    return counts, rows.loc[undone_at.notna() & ~restored, pair].drop_duplicates()


def _meanings(events: pd.Series, source: Source) -> pd.Series:
    stated = {_word(event): meaning for meaning in EVENTS for event in source.listed(meaning)}
    codes, spellings = pd.factorize(events)
    found = pd.Categorical(list(map((MEANINGS | stated).get, map(_word, spellings))), [*WORDS])
    return pd.Series(found[codes], events.index)


def _word(event: str) -> str:
    return plain_name(event.replace("-", " "))
