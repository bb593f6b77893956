"""Turns a column of text into ids, numbers or flags. A bad cell is refused by its row."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from stylerec.data.shop import PARTS
from stylerec.data.sources import Source

NO = ("false", "no", "0", "f", "n", "outofstock", "out of stock", "sold out")
FLAGS = dict.fromkeys(
    ["true", "yes", "1", "", "t", "y", "instock", "in stock"], True
) | dict.fromkeys(NO, False)
# These count as empty cells.
NULLS = ("NULL", "null", "\\N", "#N/A", "NaN", "nan", "0000-00-00", "0000-00-00 00:00:00")
KEPT_DIGITS = 15  # of a number in a spreadsheet


def is_among(column: pd.Series, others: pd.Series) -> pd.Series:
    """`column.isin(others)` for text. That converts `others` one cell at a time."""
    cells, wanted = (pa.array(texts, pa.large_string()) for texts in (column, others))
    return pd.Series(np.asarray(compute.is_in(cells, wanted)), column.index)


def spellings_of(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's place among the distinct cells; and those, by the first row that has each."""
    codes, distinct = pd.factorize(column)
    # Codes count up from 0, so a cell is new where their running maximum rises.
    firsts = np.maximum.accumulate(codes).searchsorted(np.arange(len(distinct)))
    return codes, pd.Series(distinct, column.index[firsts], name=column.name)


def as_filled(column: pd.Series, source: Source) -> pd.Series:
    skipped = [*source.listed("skip_empty"), column.name]
    source.refuse(column, column == "", "must not be empty or null", skip_empty=skipped)
    return column


def as_ids(column: pd.Series, source: Source) -> pd.Series:
    """As they are typed, unless a spreadsheet has rounded them, which makes several into one."""
    problem = "has been rounded by a spreadsheet. Export the file again, with its ids as text"
    _, ids = spellings_of(column)
    source.refuse(ids, ids.str.fullmatch(r"\d([.,]\d+[eE]\+?|[eE]\+)\d+"), problem)
    pointed = ids[ids.str.fullmatch(r"\d+\.0")]
    source.refuse(pointed, is_among(pointed.str.slice(0, -2), ids), "is also there without its .0")
    long = ids[ids.str.fullmatch(rf"\d{{{KEPT_DIGITS + 1},}}")]
    zeroed = long.str.slice(KEPT_DIGITS).str.fullmatch("0+")
    if len(long) >= 5 and zeroed.all():
        source.refuse(long, zeroed, problem)
    return column


def as_users(column: pd.Series, source: Source) -> pd.Series:
    """Some shops give all their guests the id 0, which would make them one great customer."""
    if "guests" not in source.stated and (is_zero := column == "0").sum() > 20:
        is_crowd = is_zero.sum() > 5 * column[~is_zero].value_counts().max()
        problem = "has far more rows than any customer. Leave out guests, or give guests: []"
        source.refuse(column, is_zero & is_crowd, problem, guests=["0"])
    return as_ids(column, source)


def as_numbers(column: pd.Series, source: Source) -> pd.Series:
    """Numbers with a decimal point or comma. An empty cell is NaN."""
    thousands = column.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
    source.refuse(column, thousands, "is ambiguous: drop the comma, or make it a point")
    numbers = lenient_numbers(column)
    source.refuse(column, ~np.isfinite(numbers) & (column != ""), "is not a number")
    return numbers


def lenient_numbers(column: pd.Series) -> pd.Series:
    """The same, with NaN for whatever is not a number."""
    codes, spellings = pd.factorize(column)
    numbers = pd.to_numeric(spellings.str.replace(",", "."), errors="coerce")
    return pd.Series(numbers.to_numpy(float, na_value=np.nan)[codes], column.index)


def as_available(column: pd.Series, source: Source) -> pd.Series:
    """True or false. An empty cell is true."""
    flags = column.str.lower().str.replace(r"[.,]0+$", "", regex=True).map(FLAGS)
    source.refuse(column, flags.isna(), "is not true, false, yes, no, 1 or 0")
    if not flags.any():
        problem = "is false, like every cell below it, so nothing could be recommended"
        source.refuse(column, column.head(1) != "", problem, available="")
    return flags.astype(bool)


def as_parts(column: pd.Series, source: Source) -> pd.Series:
    parts = column.str.lower()
    source.refuse(column, ~parts.isin(PARTS), f"is not {' or '.join(PARTS)}", split="")
    return parts
