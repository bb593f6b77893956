"""Turns a column of text into values. A bad cell is refused by its file, row and column."""

import numpy as np
import pandas as pd

from stylerec.errors import StyleRecError

FLAGS = {"true": True, "yes": True, "1": True, "": True, "false": False, "no": False, "0": False}
ADVICE = "write dates like 2024-03-31"


def refuse(column: pd.Series, bad: pd.Series, file: str, problem: str) -> None:
    """Stop at the first bad cell of a column, and say where it is."""
    if bad.any():
        row = bad.idxmax()
        more = f" The column has {bad.sum():,} such cells." if bad.sum() > 1 else ""
        raise StyleRecError(
            f"{file}, row {row}, column {column.name}: {column[row]!r} {problem}.{more}"
        )


def as_numbers(column: pd.Series, file: str) -> pd.Series:
    """Numbers with a decimal point or comma. An empty cell is NaN."""
    thousands = column.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}")
    refuse(column, thousands, file, "is ambiguous: drop the comma, or make it a point")
    numbers = lenient_numbers(column)
    refuse(column, ~np.isfinite(numbers) & (column != ""), file, "is not a number")
    return numbers


def lenient_numbers(column: pd.Series) -> pd.Series:
    """The same, with NaN for whatever is not a number."""
    codes, spellings = pd.factorize(column)
    numbers = pd.to_numeric(spellings.str.replace(",", "."), errors="coerce")
    return pd.Series(numbers.to_numpy(float, na_value=np.nan)[codes], column.index)


def as_flags(column: pd.Series, file: str) -> pd.Series:
    """True or false. An empty cell is true."""
    flags = column.str.lower().str.replace(r"[.,]0+$", "", regex=True).map(FLAGS)
    refuse(column, flags.isna(), file, "is not true, false, yes, no, 1 or 0")
    return flags.astype(bool)


def as_times(column: pd.Series, file: str) -> pd.Series:
    """Times, in UTC where they name a zone. An empty cell is NaT."""
    codes, spellings = pd.factorize(column)
    first_rows = pd.Series(codes, column.index).drop_duplicates().index
    distinct = pd.Series(spellings, first_rows, name=column.name)[spellings != ""]
    if distinct.str.fullmatch(r"(\d{9,10}|\d{12,13})(\.\d*)?").all():  # since 1970, in s or ms
        numbers = distinct.astype(float)
        times = pd.to_datetime(numbers.mask(numbers < 1e10, 1000 * numbers), unit="ms", utc=True)
    else:
        times = pd.to_datetime(distinct, format="ISO8601", errors="coerce", utc=True)
        if len(others := distinct[times.isna()]):
            times = times.dt.as_unit("us").fillna(_spelled_out(others, file))
    found = times.dt.tz_convert(None).dt.as_unit("us").reindex(first_rows)
    return pd.Series(found.to_numpy()[codes], column.index)


def _spelled_out(column: pd.Series, file: str) -> pd.Series:
    """Days and times of day are read apart, since a long log has few distinct ones of either."""
    days = column.str.replace(r"[\s,T]+\d{1,2}:\d\d.*", "", regex=True)
    clocks = column.str.replace(r"^.*?([\s,T]+(\d{1,2}:\d\d.*))?$", r"\2", regex=True)
    whole = days.str.fullmatch(r"(\w+[\s,./-]+){2,3}\d{1,4}")
    refuse(column, ~whole, file, f"is not a date: {ADVICE}")

    fields = days.drop_duplicates().str.extract(r"^(\d\d?)[\s./-]+(\d\d?)\b").dropna().astype(int)
    day_first, month_first = (fields[0] > 12), (fields[1] > 12)
    if not (day_first | month_first).any():
        refuse(column, fields[0] != fields[1], file, f"may be day or month first: {ADVICE}")
    refuse(column, month_first & day_first.any(), file, f"is not day first like others: {ADVICE}")
    swapped = days.isin(days[fields.index]) & day_first.any()
    days = days.mask(swapped, days.str.replace(r"^(\d+)\W+(\d+)\W+", r"\2/\1/", regex=True))

    times = _read(days) + (_read("2000-01-01 " + clocks) - pd.Timestamp("2000-01-01", tz="UTC"))
    refuse(column, times.isna(), file, f"is not a date: {ADVICE}")
    future = (times > pd.Timestamp.now("UTC")) & ~days.str.contains(r"\d{4}")
    refuse(column, future, file, f"may have its year first or last: {ADVICE}")
    return times


def _read(texts: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(texts)
    times = pd.to_datetime(distinct, format="mixed", errors="coerce", utc=True)
    return pd.Series(times.as_unit("us")[codes], texts.index)
