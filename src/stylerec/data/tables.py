"""Turns one file, as people save it, into a table of text."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit
from pyarrow import compute

from stylerec.errors import StyleRecError

SUFFIXES = (".csv", ".tsv", ".parquet")


def read_table(
    path: Path, required: Sequence[str], is_read: Callable[[str], bool] = bool
) -> pd.DataFrame:
    """Every cell as text, indexed by each row's number in a spreadsheet.

    Only a column that `is_read` must have a name of its own.
    `attrs["encoding"]` says how a text file was decoded.
    """
    cells = _parquet(path, required) if path.suffix.lower() == ".parquet" else _csv(path, required)
    spare = cells.columns.duplicated() & ~cells.columns.map(is_read).to_numpy(bool)
    cells = cells.loc[:, (cells.columns != "") & ~spare]
    if cells.columns.has_duplicates:
        twice = cells.columns[cells.columns.duplicated()][0]
        raise StyleRecError(f"{path.name} has two columns named {twice}. Rename one.")
    for name in cells.columns:
        cells[name] = cells[name].str.strip()
    return cells[(cells != "").any(axis="columns")]


def _csv(path: Path, required: Sequence[str]) -> pd.DataFrame:
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"])
    stream = io.TextIOWrapper(io.BytesIO((decoded.unicode_markup or "").encode()), "utf-8")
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
        if unclosed := re.search(r"inside string starting at row (\d+)", str(error)):
            row = int(unclosed[1]) + 1
            raise StyleRecError(
                f"{path.name}, row {row}: a double quote is never closed."
            ) from None
        raise StyleRecError(
            f"{path.name} is not a valid table ({str(error).rpartition('error: ')[2].strip()}). "
            f"Put double quotes round any text that holds a {separator!r}."
        ) from None
    cells = cells.set_axis(names, axis="columns").set_axis(cells.index + above + 1).iloc[1:]
    cells.attrs["encoding"] = decoded.original_encoding
    return cells


def _parquet(path: Path, required: Sequence[str]) -> pd.DataFrame:
    try:
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
        frame = frame.reset_index(drop=frame.index.names == [None])
        table = pa.Table.from_pandas(frame, preserve_index=False)
    except pa.ArrowException, ValueError:
        raise StyleRecError(f"{path.name} is not a valid Parquet file.") from None
    columns = {}
    for name, column in zip(map(_name, table.column_names), table.columns, strict=True):
        if pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
            if name == "styles":
                columns[name] = compute.binary_join(column.cast(pa.list_(pa.string())), "|")
        elif not (pa.types.is_nested(column.type) or pa.types.is_binary(column.type)):
            columns[name] = _as_text(column)
    if not set(required) <= set(columns):
        raise StyleRecError(f"{path.name} needs columns named {' and '.join(required)}.")
    return pa.table(columns).to_pandas().fillna("").set_axis(pd.RangeIndex(1, 1 + len(table)))


def _as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """A gap makes pandas store whole numbers as floats, and a long id must not become 1e+10."""
    if pa.types.is_floating(column.type) and (column.to_pandas().dropna() % 1 == 0).all():
        column = pa.array(column.to_pandas().astype("Int64"))
    return column.cast(pa.string())


def _header(
    stream: io.TextIOBase, required: Sequence[str], file: str
) -> tuple[int, str, list[str]]:
    """The first row that names the table's columns: its position, its separator and its names."""
    for above, line in enumerate(islice(stream, 50)):
        for separator in ",;\t|":
            cells = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
            names = list(map(_name, next(cells, [])))
            if set(required) <= set(names):
                return above, separator, names
    stream.seek(0)
    names_needed, start = " and ".join(required), stream.readline(80).strip()
    raise StyleRecError(f"{file} has no header row that names {names_needed}. It begins {start!r}.")


def _name(cell: str) -> str:
    return "_".join(cell.lower().replace("_", " ").split())
