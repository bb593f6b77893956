"""Turns one file, as people save it, into a table of text."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from stylerec.data.parquet import read_parquet
from stylerec.data.records import Delimited, Reading, Records, readings
from stylerec.data.sources import SHEETS, UNREADABLE, Source, plain_name
from stylerec.errors import StyleRecError

TITLE_ROWS = 50  # the header is among the first so many
ROWS_AT_ONCE = 20_000
LISTS_AT_ONCE = 500  # with many more alive, Python keeps searching them for garbage
RECORD = pa.list_(pa.large_string())
NOTHING = pa.scalar("", pa.large_string())
QUOTE_IT = "Put double quotes round any text that holds the separator."


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(10_000_000)  # a description may hold a whole picture
    try:
        yield
    finally:
        csv.field_size_limit(before)


@_long_cells()
def read_table(source: Source, required: Collection[str]) -> pd.DataFrame:
    """Every cell as text under the file's own headings, by each row's number in a spreadsheet."""
    if source.path.suffix.lower() in UNREADABLE:
        raise StyleRecError(f"{source.path.name} cannot be read. Save it as CSV or Parquet.")
    if source.path.suffix.lower() == ".parquet":
        cells = read_parquet(source)
    else:
        cells = _below_header(source, required)
    cells.columns = cells.columns.map(plain_name)
    require_columns(source, required, cells.columns.tolist())
    return cells[(cells != "").any(axis="columns")]


def require_columns(source: Source, required: Collection[str], found: list[str]) -> None:
    missing = [c for c in required if source.heading(c) not in map(plain_name, found)]
    if missing:
        names = " and ".join(source.option(column, column) for column in missing)
        listing = f"Its columns are: {', '.join(found)[:1000]}." if any(found) else "It is empty."
        message = f"{source.path.name} has no header row that names {names}. {listing}"
        raise source.refusal(message, **dict.fromkeys(missing, "ITS COLUMN"))


def headings(source: Source) -> list[str]:
    """The names of the columns of a file that we know nothing about."""
    if source.path.suffix.lower() == ".parquet":
        return read_parquet(source).columns.tolist()
    return _widest([_top(reading) for reading in readings(source).values()])


def _top(reading: Reading) -> list[list[str]]:
    try:
        return list(islice(reading(TITLE_ROWS), TITLE_ROWS))
    except csv.Error:  # with the wrong separator, one quote can swallow the file
        return []


def _widest(tops: list[list[list[str]]]) -> list[str]:
    named = ([cell.strip() for cell in row if cell.strip()] for top in tops for row in top)
    return max(named, key=len, default=[])


def _below_header(source: Source, required: Collection[str]) -> pd.DataFrame:
    """The header is the first record that names the required columns."""
    wanted, ways = set(map(source.heading, required)), readings(source)
    tops = {way: _top(reading) for way, reading in ways.items()}
    found = [
        (number, way)
        for way, top in tops.items()
        for number, record in enumerate(top, start=1)
        if wanted <= set(map(plain_name, record))
    ]
    if not found:
        require_columns(source, required, _widest(list(tops.values())))
    header, way = min(found, key=lambda place: place[0])
    is_sheet = source.path.suffix.lower() in SHEETS
    if is_sheet and (others := [name for _, name in found if name != way]):
        message = f"{source.path.name} has the table on two sheets, {way} and {others[0]}."
        raise source.refusal(message, sheet=way)
    names = [name.strip() for name in tops[way][header - 1]]
    while not names[-1]:
        names.pop()

    if isinstance(reading := ways[way], Delimited) and (grid := reading.grid(header, len(names))):
        return _trimmed(grid, header).set_axis(names, axis="columns")
    cells, widths = _columns(source, islice(reading(header), header, None), len(names), header)
    widths = widths[(cells != "").any(axis="columns")]
    longer = widths.index[widths > max(len(names) - 1, widths.min())]
    if len(longer) and not is_sheet:
        _refuse_split_text(source, way, header, set(longer))
    if not is_sheet and "quotes" not in source.stated:
        _refuse_swallowed_rows(source, way, cells.set_axis(names, axis="columns"))
    return cells.set_axis(names, axis="columns")


def _columns(
    source: Source, records: Records, width: int, header: int
) -> tuple[pd.DataFrame, pd.Series]:
    """The first `width` cells of each record, and how many it has. The rest must be empty."""
    pieces, widths, first = [], [], header + 1
    while True:
        lists: list[pa.ListArray] = []
        try:
            for _ in range(ROWS_AT_ONCE // LISTS_AT_ONCE):
                batch: list[list[str]] = []
                batch.extend(islice(records, LISTS_AT_ONCE))
                lists.append(pa.array(batch, RECORD))
        except csv.Error:
            row = first + sum(map(len, lists)) + len(batch)
            raise source.refusal(
                f"{source.path.name}, row {row}: a double quote is never closed, or "
                "text follows it. Mend it, or say how the file quotes: none if it never wraps a cell in "
                'quotes, or backslash if it writes \\" for one.',
                quotes="none",
            ) from None
        rows = pa.concat_arrays(lists)
        widths.append(compute.list_value_length(rows).to_numpy())
        if widths[-1].max(initial=0) > width:
            beyond = compute.binary_join(compute.list_slice(rows, width), NOTHING)
            extras = beyond.to_pandas().str.strip()
            if len(extras := extras[extras != ""]):
                raise StyleRecError(
                    f"{source.path.name}, row {first + extras.index[0]}: {extras.iloc[0][:80]!r} is "
                    "beyond the last named column. If it is a column, give it a name. "
                    f"Otherwise: {QUOTE_IT}"
                )
        even = compute.list_slice(rows, 0, width, return_fixed_size_list=True)
        texts = (compute.list_element(even, n).fill_null("") for n in range(width))
        pieces.append({str(n): text for n, text in enumerate(texts)})
        first += len(rows)
        if len(rows) < ROWS_AT_ONCE:
            table = _trimmed(pa.concat_tables(map(pa.table, pieces)), header)
            return table, pd.Series(np.concatenate(widths), table.index)


def _trimmed(grid: pa.Table, header: int) -> pd.DataFrame:
    cells = pa.table(list(map(compute.utf8_trim_whitespace, grid.columns)), grid.column_names)
    return cells.to_pandas().set_axis(pd.RangeIndex(header + 1, header + 1 + len(grid)))


def _refuse_split_text(source: Source, separator: str, header: int, longer: set[int]) -> None:
    """`Dress, red,` has one cell more than the other rows, and a space shows that it was text."""
    records = readings(source, keep_spaces=True)[separator](max(longer))
    for number, record in enumerate(islice(records, max(longer)), start=1):
        spaced = [cell for cell in record[1:] if cell.startswith(" ") and cell.strip()]
        if spaced and number == header:
            return  # this file puts a space after every separator
        if spaced and number in longer and spaced[0] != record[1]:
            raise StyleRecError(
                f"{source.path.name}, row {number}: it has more cells than the other rows, and "
                f"{spaced[0][:80]!r} looks like part of the cell before it. {QUOTE_IT}"
            )


def _refuse_swallowed_rows(source: Source, separator: str, cells: pd.DataFrame) -> None:
    """Two stray quotes, as in `"Rose dress` and `Skirt 12"`, make one cell of the rows between."""
    field, width = rf"[^\n {re.escape(separator)}][^\n{re.escape(separator)}]*", cells.shape[1]
    more = f"({re.escape(separator)}({field})?)"
    for place, (_, column) in enumerate(cells.items()):
        if place and len(broken := column[column.str.contains("\n", regex=False)]):
            rows = rf"[^\n]*(\n{field}{more}{{{width - 1}}})*\n{field}{more}{{{place}}}"
            problem = "looks like several rows inside stray quotes. Mend it, unless it is one cell"
            source.refuse(broken, broken.str.fullmatch(rows), problem, quotes="csv")
