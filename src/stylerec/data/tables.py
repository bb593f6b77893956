"""Turns one CSV file, as people save it, into a table of text, and its columns into values."""

import csv
import io
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.tseries.api import guess_datetime_format

from stylerec.errors import StyleRecError

FLAGS = {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}


def read_table(path: Path, required: Sequence[str]) -> pd.DataFrame:
    """Every cell as text, indexed by its row number in a spreadsheet."""
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    stream = io.StringIO(decoded.unicode_markup, newline=None)
    above, separator, names = _header(stream, required, path.name)
    stream.seek(0)
    try:
        cells = pd.read_csv(
            stream,
            sep=separator,
            skiprows=above,
            header=None,
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise StyleRecError(
            f"{path.name} is not a valid table ({str(error).strip()}). "
            f"Put double quotes round any text that holds a {separator!r}."
        ) from None
    cells = cells.set_axis(names, axis="columns").set_axis(cells.index + above + 1).iloc[1:]
    cells = cells.loc[:, cells.columns != ""]
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise StyleRecError(f"{path.name} has two columns named {twice}. Rename one.")
    cells = cells.apply(lambda column: column.str.strip())
    return cells[(cells != "").any(axis="columns")]


def refuse(column: pd.Series, bad: pd.Series, file: str, problem: str) -> None:
    """Stop at the first bad cell of a column, and say where it is."""
    if bad.any():
        row = bad.idxmax()
        raise StyleRecError(f"{file}, row {row}, column {column.name}: {column[row]!r} {problem}.")


def as_numbers(column: pd.Series, file: str) -> pd.Series:
    """Numbers with a decimal point or comma. An empty cell is NaN."""
    thousands = column.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
    refuse(column, thousands, file, "is ambiguous: drop the comma, or make it a point")
    numbers = pd.to_numeric(column.str.replace(",", "."), errors="coerce").astype(float)
    refuse(column, ~np.isfinite(numbers) & (column != ""), file, "is not a number")
    return numbers


def as_flags(column: pd.Series, file: str) -> pd.Series:
    """True or false. An empty cell is true."""
    flags = column.str.lower().map(FLAGS)
    refuse(column, flags.isna(), file, "is not true, false, yes, no, 1 or 0")
    return flags.astype(bool)


def as_times(column: pd.Series, file: str) -> pd.Series:
    """Times in one spelling, in UTC where they name a zone. An empty cell is NaT."""
    filled = column != ""

    def read(spelling: str) -> pd.Series:
        return pd.to_datetime(column, format=spelling, errors="coerce", utc=True).dt.tz_convert(
            None
        )

    iso = read("ISO8601")
    if iso[filled].notna().all():
        return iso
    with warnings.catch_warnings(action="ignore"):  # pandas warns when only one order fits
        spellings = {guess_datetime_format(column[filled].iloc[0], first) for first in (0, 1)}
    readings = [iso] + [read(s) for s in sorted(filter(None, spellings)) if "%Y-%d" not in s]
    best, *others = sorted(readings, key=lambda times: times.isna().sum())
    advice = "write dates like 2024-03-31"
    refuse(column, best.isna() & filled, file, f"is not a date spelled like the others: {advice}")
    for other in others:
        if other[filled].notna().all():
            refuse(column, (other != best) & filled, file, f"may be day or month first: {advice}")
    return best


def _header(stream: io.StringIO, required: Sequence[str], file: str) -> tuple[int, str, list[str]]:
    """The first row that names the table's columns: its position, its separator and its names."""
    for above, line in enumerate(islice(stream, 50)):
        for separator in ",;\t|":
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = ["_".join(cell.lower().split()) for cell in cells]
            if set(required) <= set(names):
                return above, separator, names
    raise StyleRecError(f"{file} has no header row that names {' and '.join(required)}.")
