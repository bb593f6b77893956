"""Reads a column of times in the one format that fits all of it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from stylerec.data.cells import spellings_of
from stylerec.data.sources import Source

UNITS = {"seconds": "s", "milliseconds": "ms", "microseconds": "us", "nanoseconds": "ns"}
DIGITS = {
    8: ["%Y%m%d", "%d%m%Y", "%m%d%Y"],
    10: ["%Y%m%d%H"],
    12: ["%Y%m%d%H%M"],
    14: ["%Y%m%d%H%M%S"],
}
# The fields of a day, as strftime names them. A weekday may come first.
ORDERS = "Ymd dmY mdY dmy mdy ymd dbY dBY dby dBy bdY BdY bdy Bdy Ybd YBd Ym mY bY BY"
CLOCK = r"[\s,T]+(\d{1,2}:\d\d.*)"
EARLIEST = pd.Timestamp("1980-01-01")
YEAR = pd.Timedelta(days=365)
AT_ONCE = 100_000  # pandas makes a Python object of each cell that it parses


def as_times(column: pd.Series, source: Source) -> pd.Series:
    """Times, in UTC where they name a zone. An empty cell is NaT."""
    if not source.option("date_format") and (times := _iso_times(column)) is not None:
        return times
    codes, spellings = spellings_of(column)
    if not (filled := spellings != "").any():
        source.refuse(column, column == "", "is empty, like the whole column", timestamp="")
    found = np.full(len(spellings), np.datetime64("NaT", "us"))
    found[filled] = _only_reading(spellings[filled], source)
    return pd.Series(found[codes], column.index)


def within_period(times: pd.Series, texts: pd.Series, source: Source) -> pd.Series:
    """Which rows are from `since` to `until`. Where those are not stated, a stray is refused."""
    since, until = (_stated_day(source, key) for key in ("since", "until"))
    kept = ~((times < since) | (times >= until + pd.Timedelta(days=1)))
    days = times[kept].dt.normalize().value_counts().sort_index()
    # A few rows, more than a year from all the others, are mistyped or stand for "unknown".
    groups = days.groupby((days.index.diff() > YEAR).cumsum()).transform("sum")
    usual = days.index[(groups > max(1, days.sum() / 100)) | (days.sum() < 10)]
    usual = usual[_plausible(usual)]
    first, last = (usual.min(), usual.max()) if len(usual) else (EARLIEST, pd.Timestamp.now())
    span = f"The other rows run from {first:%Y-%m-%d} to {last:%Y-%m-%d}. " if len(usual) else ""
    problem = f"{span}Mend it, or say which days to read"
    if pd.isna(until):
        late = kept & (times >= last + pd.Timedelta(days=1))
        source.refuse(texts, late, f"is too late. {problem}", until=f"{last:%Y-%m-%d}")
    if pd.isna(since):
        early = kept & (times < first)
        source.refuse(texts, early, f"is too early. {problem}", since=f"{first:%Y-%m-%d}")
    return kept


def _iso_times(column: pd.Series) -> pd.Series | None:
    """The column, if it is all in plain ISO 8601, which Arrow reads ten times as fast as pandas."""
    cells = pa.array(column.mask(column == ""))
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)  # to fail on a whole column is slow
            times = pd.Series(cells.cast(kind).to_numpy(zero_copy_only=False), column.index)
            return times if times.min() >= EARLIEST else None
    return None


def _only_reading(texts: pd.Series, source: Source) -> pd.Series:
    stated = source.option("date_format")
    forms = [stated] if stated else _likely_formats(texts.iloc[:: 1 + len(texts) // 200])
    try:
        tried = dict(zip(forms, map(_Spellings(texts).read, forms), strict=True))
    except ValueError, re.error:
        message = f"shop.yml: {stated!r} is not a date_format."
        raise source.refusal(message, date_format="%d/%m/%Y") from None
    tried = {form: t for form, t in tried.items() if _plausible(t.dropna()).mean() > 0.98} or tried
    shares = {form: times.notna().mean() for form, times in tried.items()}
    if (best := max(shares.values())) < 1:
        times = tried[max(shares, key=shares.__getitem__)]
        if not best:
            problem = "is not a date. Write it like 2024-03-31, or give its format"
            guess = (
                "spreadsheet" if re.fullmatch(r"\d{5}([.,]\d+)?", texts.iloc[0]) else "ITS FORMAT"
            )
            source.refuse(texts, times.isna(), problem, date_format=guess)
        example = texts[times.first_valid_index()]
        problem = f"is not a date in the format of {example!r}. Give the whole column one format"
        source.refuse(texts, times.isna(), problem)
    # A reading that fails on only a few cells may be the right one, and those cells wrong.
    rivals = [form for form in tried if shares[form] > 0.9]
    form, *others = sorted(rivals, key=lambda f: (-shares[f], tried[f].max() - tried[f].min()))
    for other in others:
        if (differs := (tried[form] != tried[other]) & tried[other].notna()).any():
            one, two = (f"{tried[f][differs.idxmax()]:%Y-%m-%d}" for f in (form, other))
            problem = f"may be {one} (format {form}) or {two} (format {other}). Say which"
            source.refuse(texts, differs, problem, date_format=form)
    return tried[form]


def _likely_formats(sample: pd.Series) -> list[str]:
    """Every order of day, month and year, with the punctuation that most of the cells have."""
    if sample.str.fullmatch(r"\d{8,}(\.\d*)?").mean() > 0.5:
        return [*DIGITS.get(sample.str.len().mode()[0], []), *UNITS]
    days = sample.str.replace(CLOCK, "", regex=True)
    gaps = days.str.replace(r"[%{}]", "", regex=True).str.replace(
        r"[A-Za-z]+|\d+", "%{}", regex=True
    )
    layout, orders = gaps.mode()[0], ORDERS.split()
    orders += [weekday + order for order in orders for weekday in "aA"]
    forms = [layout.format(*order) for order in orders if len(order) == layout.count("{}")]
    read = _Spellings(sample).read
    if sample.str.match(r"\d{4}-\d\d\b").all() and read("ISO8601").notna().all():
        return ["ISO8601"]  # pandas reads these far faster
    return [form for form in forms if read(form).notna().any()] or ["ISO8601"]


@dataclass
class _Spellings:
    """Distinct cells, to be read in several formats. Work that the formats share is done once."""

    texts: pd.Series

    def read(self, form: str) -> pd.Series:
        """A format for the day alone also reads a time of day after it, which is never ambiguous."""
        texts = self.texts
        if form in UNITS or form == "spreadsheet":
            unit, start = (UNITS[form], "unix") if form in UNITS else ("D", "1899-12-30")
            numbers = self.numbers.where(self.numbers.abs() < 250 * YEAR / pd.Timedelta(1, unit))
            return pd.to_datetime(numbers, unit=unit, origin=start).dt.as_unit("us")
        if form != "ISO8601" and "%" not in form:
            raise ValueError(form)
        if re.fullmatch("(%[YmdHMS])+", form):  # with no gaps, a missing digit moves the others
            return _parsed(texts, form).where(texts.str.len() == len(form) + 2 * ("Y" in form))
        if form == "ISO8601" or re.search("%[HIXc]", form):
            return _parsed(texts, form)
        codes, days = self.days
        days = days.mask(days.str.contains("\n"))  # pandas would take it for a space
        return self.clocks + _parsed(days, form).to_numpy()[codes]

    @cached_property
    def numbers(self) -> pd.Series:
        return pd.to_numeric(self.texts.str.replace(",", "."), errors="coerce")

    @cached_property
    def days(self) -> tuple[np.ndarray, pd.Series]:
        """A long log has few distinct days, and few distinct times of day. Each is read once."""
        return spellings_of(self.texts.str.replace(CLOCK, "", regex=True))

    @cached_property
    def clocks(self) -> pd.Series:
        """The time from midnight to what follows the day."""
        day_codes, days = self.days
        starts = days.str.len().to_numpy()[day_codes]
        offsets = np.empty(len(starts), "timedelta64[us]")
        for start in pd.unique(starts):  # slicing is several times as quick as a regex's group
            rows = starts == start
            codes, ends = spellings_of(self.texts[rows].str.slice(start))
            clocks = ends.str.replace(f"^{CLOCK}", r"\1", regex=True)
            # With GMT or UTC before it, the sign is turned round.
            clocks = "2000-01-01 " + clocks.str.replace(r"(GMT|UTC)([+-])", r"\2", regex=True)
            found = _parsed(clocks, "mixed") - pd.Timestamp("2000-01-01")
            offsets[rows] = found.where(found.abs() < pd.Timedelta(days=2)).to_numpy()[codes]
        return pd.Series(offsets, self.texts.index)


def _parsed(texts: pd.Series, form: str) -> pd.Series:
    times = np.empty(len(texts), "datetime64[us]")
    for start in range(0, len(texts), AT_ONCE):
        some = texts.iloc[start : start + AT_ONCE]
        some = some.where(some.str.contains(r"\d"))  # pandas would read "now" and "today"
        found = pd.to_datetime(some, format=form, errors="coerce", utc=True, cache=False)
        times[start : start + AT_ONCE] = found.dt.tz_convert(None).dt.as_unit("us")
    return pd.Series(times, texts.index)


def _plausible(times: pd.Series | pd.DatetimeIndex) -> pd.Series:
    return (times >= EARLIEST) & (times < pd.Timestamp.now() + pd.Timedelta(days=2))


def _stated_day(source: Source, key: str) -> pd.Timestamp:
    day = pd.to_datetime(source.option(key), format="%Y-%m-%d", errors="coerce")
    if pd.isna(day) and key in source.stated:
        raise source.refusal(f"shop.yml: {key} must be a day like 2024-03-31.", **{key: "THE DAY"})
    return day
