"""Tells the rows that show a liking from returns, cancellations and low ratings."""

import numpy as np
import pandas as pd

from stylerec.data.cells import lenient_numbers
from stylerec.data.sources import EVENTS, Source, plain_name

WORDS = {
    "glance": "view viewed click clicked page_view pageview view_item product_view",
    "like": "like liked heart hearted favourite favorite save saved wishlist add_to_wishlist pick "
    "picked cart add_to_cart addtocart buy bought purchase purchased order ordered transaction "
    "sale paid rent rented rental completed fulfilled shipped delivered",
    "undo": "dislike disliked unlike unliked unheart refund refunded return returned cancel "
    "cancelled canceled cancellation void voided chargeback",
    "ignore": "impression",
}
MEANINGS = {word: meaning for meaning, words in WORDS.items() for word in words.split()}
FEW_VALUES = 30  # a column with more is no list of events


def as_events(column: pd.Series, source: Source) -> pd.Series:
    """The column as it is, once every event in it has a meaning."""
    events = unknown_events(column, source)
    problem = "is not an event that we know. List each under like, undo or ignore"
    ignored = [*source.listed("ignore"), *events[:FEW_VALUES]]
    source.refuse(column, column.isin(events), problem, ignore=ignored)
    return column


def unknown_events(column: pd.Series, source: Source) -> list[str]:
    events = column.drop_duplicates()
    return events[_meanings(events, source).isna()].tolist()


def refuse_unread_returns(unread: pd.DataFrame, source: Source, read: pd.Index) -> None:
    """A column that nobody mapped may be all that tells a sale from its refund."""
    for name, column in unread.items():
        if "event" not in {*read, *source.stated} and len(values := column.unique()) <= FEW_VALUES:
            undoing = [value for value in values if MEANINGS.get(_word(value)) == "undo"]
            problem = "looks like an event that undoes a sale. Map the column, or give event: ''"
            source.refuse(column, column.isin(undoing), problem, event=name)
        is_quantity = any(word in str(name) for word in ("quantity", "qty"))
        if is_quantity and "quantity" not in {*read, *source.stated}:
            problem = "looks like a return. Map the column, or give quantity: ''"
            source.refuse(column, lenient_numbers(column) < 0, problem, quantity=name)


def sort_out(
    table: pd.DataFrame, source: Source, scale: tuple[float, float]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that count as likes, and the pairs of user (or basket) and item that were undone.

    An undoing cancels the pair's earlier rows. Only a later like, not a mere look, restores it.
    """
    pair = ["user_id" if "user_id" in table else "basket_id", "item_id"]
    blank = pd.Series(np.nan, table.index)
    rating, quantity = table.get("rating", blank), table.get("quantity", blank)
    meaning = _meanings(table["event"], source) if "event" in table else blank
    counts = (meaning != "ignore") & (quantity != 0)
    undoes = (meaning != "ignore") & (
        (meaning == "undo") | (rating < sum(scale) / 2) | (quantity < 0)
    )
    if not undoes.any():
        return table[counts], table[pair].head(0)

    rows = table[table[pair[0]].isin(table.loc[undoes, pair[0]])]  # the others need no look
    order = rows.get("timestamp", blank[rows.index]).rank(method="dense")
    undone_at = order.fillna(np.inf).where(undoes).groupby([rows[c] for c in pair]).transform("max")
    later = (order > undone_at) & counts[rows.index]
    restores = later & (meaning[rows.index] != "glance")
    restored = restores.groupby([rows[c] for c in pair]).transform("any")
    counts[rows.index] &= undone_at.isna() | (later & restored)
    return table[counts], rows.loc[undone_at.notna() & ~restored, pair].drop_duplicates()


def _meanings(events: pd.Series, source: Source) -> pd.Series:
    stated = {_word(event): meaning for meaning in EVENTS for event in source.listed(meaning)}
    codes, spellings = pd.factorize(events)
    found = pd.Categorical(list(map((MEANINGS | stated).get, map(_word, spellings))), [*WORDS])
    return pd.Series(found[codes], events.index)


def _word(event: str) -> str:
    return plain_name(event.replace("-", " "))
