"""Reads a Parquet file's columns as the text that a CSV file would hold."""

import pandas as pd
import pyarrow as pa
from pyarrow import compute, parquet, types

from stylerec.data.shop import OPTIONAL_COLUMNS, REQUIRED_COLUMNS
from stylerec.data.sources import Source, plain_name
from stylerec.errors import StyleRecError


def read_parquet(source: Source) -> pd.DataFrame:
    """A column of bytes, UUIDs or lists is converted only if the table uses it. Others are blank."""
    try:
        table = (
            parquet.read_table(path)
            if (path := source.path).is_dir()
            else parquet.ParquetFile(path).read()
        )
    except pa.ArrowException, OSError:
        raise StyleRecError(f"{source.path.name} is not a valid Parquet file.") from None
    for index in (table.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and index["name"] not in (None, *table.column_names):
            # pandas stores a range by its ends
            numbers = range(index["start"], index["stop"], index["step"])
            table = table.append_column(index["name"], pa.array(numbers, pa.int64()))
    ours = REQUIRED_COLUMNS.get(source.table, ()) + OPTIONAL_COLUMNS.get(source.table, ())
    used = {source.heading(column): column for column in ours}
    table = table.drop_columns([n for n in table.column_names if n.startswith("__index_level_")])
    names = table.column_names
    texts = [_as_text(source, table[n], used.get(plain_name(name))) for n, name in enumerate(names)]
    tidy = [compute.utf8_trim_whitespace(text.fill_null("")) for text in texts]
    return pa.table(tidy, names).to_pandas().set_axis(pd.RangeIndex(1, 1 + len(table)))


def _as_text(source: Source, column: pa.ChunkedArray, role: str | None) -> pa.ChunkedArray:
    if types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    kind = column.type
    if types.is_decimal(kind):
        return compute.replace_substring_regex(column.cast(pa.large_string()), r"\.0+$", "")
    if types.is_floating(kind):
        column = compute.if_else(compute.is_nan(column), None, column)
        # A gap makes pandas store whole numbers as floats, and a long id must not become 1e+10.
        numbers, exact = column.to_pandas(), 2**53 if types.is_float64(kind) else 2**24
        if ((numbers % 1 == 0) & (numbers.abs() < exact) | numbers.isna()).all():
            column = pa.array(numbers.astype("Int64"))
        elif role and role.endswith("_id") and numbers.abs().max() >= exact:
            column = pa.array(numbers.map("{:E}".format, na_action="ignore"))  # refused as rounded
    is_bytes = "binary" in str(kind) or isinstance(kind, pa.BaseExtensionType)
    if not (is_bytes or types.is_nested(kind)):
        return column.cast(pa.large_string())
    if role is None:
        return pa.nulls(len(column), pa.large_string())
    if not types.is_nested(kind):
        return pa.array(map(_spelled, column.to_pylist()), pa.large_string(), size=len(column))
    if role == "styles" and "list" in str(kind) and not types.is_nested(kind.value_type):
        join = source.option("style_separator", "|").join
        return pa.array(
            [join(map(_spelled, cell or ())) for cell in column.to_pylist()], pa.large_string()
        )
    message = f"{source.path.name}, column {role}: it holds {kind}, not one value in each row."
    raise source.refusal(message, **{role: "ANOTHER COLUMN"})


def _spelled(value: object) -> str:
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    text = value.decode(errors="surrogateescape")
    return text if text.isprintable() else value.hex()
