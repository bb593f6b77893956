"""Reads the personas of a table of ratings or votes, and keeps other numbers out of them."""

import re

import pandas as pd

from stylerec.data import cells, scales
from stylerec.data.sources import Source, plain_name
from stylerec.errors import every_error

BOOK_KEEPING = (
    "id index row timestamp date month year price cost size quantity qty stock sku total count "
    "average mean"
)


def read_personas(texts: pd.DataFrame, source: Source) -> tuple[pd.DataFrame, list[str]]:
    """The personas among a file's other columns, as numbers; and the columns that are not."""
    stated = list(map(plain_name, source.listed("personas")))
    names = stated or [name for name in texts if _may_be_persona(texts[name])]
    if missing := [name for name in names if name not in texts]:
        message = f"{source.path.name} has no column for the persona {missing[0]}."
        raise source.refusal(message, personas=[name for name in names if name in texts])
    numbers = pd.DataFrame(every_error(lambda name: _opinions(texts[name], source), names))
    for name in [] if stated else names:
        problem = "does not look like a persona's. Mend it, or name the personas"
        others = [other for other in names if other != name]
        source.refuse(texts[name], _unlike(numbers, name, source), problem, personas=others)
    return numbers, [name for name in texts if name not in names]


def _may_be_persona(column: pd.Series) -> bool:
    """Notes and dates are mostly not numbers."""
    words = str(column.name).split("_")
    is_book_keeping = words[-1] in BOOK_KEEPING.split()[: 1 if len(words) > 1 else None]
    return not is_book_keeping and cells.lenient_numbers(column[column != ""]).notna().mean() >= 0.5


def _opinions(texts: pd.Series, source: Source) -> pd.Series:
    numbers = cells.as_numbers(texts, source)
    source.refuse(texts, numbers.isna(), "must be a number. Fill it in, or remove the row")
    if source.table == "votes":
        source.refuse(texts, numbers < 0, "must be 0 or more")
    elif scale := scales.stated_scale(source):
        scales.refuse_outside(numbers, texts, source, scale)
        return numbers + (1 - scale[0])  # a persona's weight is its rating less 1
    else:
        source.refuse(texts, numbers < 1, "must be 1 or more", scale=scales.ENDS)
    return numbers


def _unlike(numbers: pd.DataFrame, name: str, source: Source) -> pd.Series:
    """The cells of a column that do not look like the rest of the table."""
    column, others = numbers[name], numbers.drop(columns=name)
    # The name alone does not settle it: "plus size" may be a persona.
    if {*re.findall(r"[a-z]+", name)} & {*BOOK_KEEPING.split(), "unnamed"}:
        return column.notna()
    fractional = (2 * column % 1 != 0) & (2 * others % 1 == 0).all(axis=None)
    if source.table == "ratings":
        usual_top = numbers.max().quantile(0.5, interpolation="lower")
        return fractional | (column > max(10, 1.5 * usual_top))
    rest = others.sum(axis=1)
    is_total = others.shape[1] > 1 and len(column) > 2 and (column == rest).all()
    return (column % 1 != 0) | (is_total or column.median() > max(10, rest.max()))
