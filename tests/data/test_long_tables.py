"""The routines that make a long table quick to read agree with the plain ones."""

import csv
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from stylerec.data import dates, tables
from stylerec.data.cells import is_among, spellings_of
from stylerec.data.records import Delimited
from stylerec.data.schema import repeated
from stylerec.data.sources import Source
from stylerec.errors import StyleRecError

word = st.text("a0é ", max_size=2)
time = st.datetimes(pd.Timestamp("1990").to_pydatetime(), pd.Timestamp("2025").to_pydatetime())


def column(cells):
    return pd.Series(cells, range(2, 2 + len(cells)), dtype=str, name="column")


@seed(0)
@given(st.lists(word), st.lists(word))
def test_distinct_and_shared_cells_are_those_that_pandas_finds(cells, others):
    cells, others = column(cells), column(others)
    codes, spellings = spellings_of(cells)
    pd.testing.assert_series_equal(spellings, cells.drop_duplicates())
    assert spellings.iloc[codes].tolist() == cells.tolist()
    pd.testing.assert_series_equal(is_among(cells, others), cells.isin(others), check_names=False)


@seed(0)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["a", "b", ""]),
            st.sampled_from([None, "1970-01-01", "2024-03-31"]),
            st.sampled_from([float("nan"), 0.0, -0.0, 1.5]),
            st.booleans(),
        ),
        min_size=1,
        max_size=60,
    )
)
def test_repeated_rows_are_those_that_pandas_finds(rows):
    table = pd.DataFrame(rows, range(2, 2 + len(rows)), ["id", "time", "rating", "marked"])
    table["time"] = pd.to_datetime(table["time"])
    pd.testing.assert_series_equal(repeated(table), table.duplicated())


@seed(0)
@given(
    st.lists(st.none() | time),
    st.sampled_from(
        [
            "{0:%Y-%m-%dT%H:%M:%S.%f}",
            "{0.day}/{0.month}/{0.year} {0.hour}:{0:%M:%S.%f}",
            "{0:%B} {0.day}, {0:%Y, %I:%M:%S.%f %p} GMT+0000",
        ]
    ),
)
def test_times_of_any_length_are_read_across_batches(times, spelling):
    times = [*times, pd.Timestamp("2024-03-31"), *times[:3]]
    texts = column([spelling.format(t) if t else "" for t in times])
    stated = {"date_format": "%d/%m/%Y"} if "/" in spelling else {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dates, "AT_ONCE", 3)
        found = dates.as_times(texts, Source(Path("any"), stated=stated))
    pd.testing.assert_series_equal(found, pd.Series(times, texts.index, "datetime64[us]"))


def test_a_line_break_inside_a_day_is_refused():
    with pytest.raises(StyleRecError, match=r"row 3.*is not a date"):
        dates.as_times(column(["30 May 2024", "31 \nMay 2024"]), Source(Path("any")))


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(tables, "ROWS_AT_ONCE", 6)
    monkeypatch.setattr(tables, "LISTS_AT_ONCE", 2)


@pytest.mark.parametrize("n_rows", range(14))
def test_rows_keep_their_numbers_across_batches(tmp_path, small_batches, n_rows):
    rows = [[str(n), f'say "{n}",\nplease', *[" "] * (n % 3)] for n in range(n_rows)]
    with (path := tmp_path / "items.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["item_id", "title"], *rows])
    table = tables.read_table(source := Source(path, stated={"quotes": "csv"}), ["item_id"])
    assert table.to_numpy().tolist() == [row[:2] for row in rows]
    assert table.index.tolist() == list(range(2, 2 + n_rows))
    good = path.read_bytes()
    for bad, problem in {b'x,"y"z': "a double quote", b"x,y,,z ": "'z' is beyond"}.items():
        path.write_bytes(good + bad + b"\nlast,row\n")
        with pytest.raises(StyleRecError, match=f"row {n_rows + 2}: {problem}"):
            tables.read_table(source, ["item_id"])


def outcome(read):
    try:
        found = pd.DataFrame(read())
    except StyleRecError as error:
        return str(error)
    return found.to_csv(), found.dtypes.tolist()


@seed(0)
@given(
    st.sampled_from(["", "\n", "A title\r\n\r\n", "\N{BYTE ORDER MARK}"]),
    st.integers(1, 3).flatmap(
        lambda width: st.lists(st.lists(word, min_size=width, max_size=width), min_size=1)
    ),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "\n", "NA", "x,y", '"x"y', "\\,", "\0", ",,,"]),
    st.sampled_from([{}, {"quotes": "none"}, {"quotes": "backslash"}]),
)
def test_arrow_reads_what_the_csv_module_does(tmp_path_factory, top, rows, end, last, stated):
    rows = [["item_id", "title", "text"][: len(rows[0])], *rows[1:], [last]]
    path = tmp_path_factory.getbasetemp() / "items.csv"
    path.write_bytes((top + end.join(map(",".join, rows))).encode())
    read = partial(tables.read_table, Source(path, stated=stated), ["item_id"])
    found = outcome(read)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Delimited, "grid", lambda *_: None)
        assert found == outcome(read)


@seed(0)
@given(
    st.lists(
        st.builds(
            "{}{}{}".format,
            st.sampled_from(["2024-02-29", "1999-12-31", "2023-02-29", "0000-01-01", "9999-01-02"]),
            st.sampled_from(["", "T09", " 09:30", " 24:00", " 23:59:60", "T09:30:15.1234567"])
            | st.just(" 09:30:15.25"),
            st.sampled_from(["", "", "Z", "+02", "-0330", "+05:30", "+24:00"]),
        )
        | st.just(""),
        min_size=1,
        max_size=2,
    )
)
def test_arrow_reads_the_times_that_pandas_does(cells):
    read = partial(dates.as_times, column(cells), Source(Path("any")))
    found = outcome(read)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dates, "_iso_times", lambda _: None)
        assert found == outcome(read)
