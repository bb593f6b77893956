"""The raw order lines of `online-retail`, and the rules that turn them into a shop's tables."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from stylerec.files import cache_root, content_digest, replacing


def faults(lines: pd.DataFrame) -> dict[str, pd.Series]:
    """For each cleaning rule, the lines that it removes."""
    return {
        "cancellation": lines["InvoiceNo"].str.startswith("C"),
        "no quantity or no price": (lines["Quantity"] <= 0) | (lines["UnitPrice"] <= 0),
        "postage, fee or voucher": ~lines["StockCode"].str.match(r"\d{5}"),
        "unknown customer": lines["CustomerID"].isna(),
    }


def order_lines(path: Path) -> pd.DataFrame:
    """The file as it is, with nothing cleaned."""
    import rdata  # slow to import, and only this data set needs it

    times = {"POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s")}
    converters: dict[Any, Any] = {**rdata.conversion.DEFAULT_CLASS_MAP, **times}
    lines = rdata.read_rda(path, constructor_dict=converters)["onlineretail"]
    return lines.rename(columns=str).reset_index(drop=True)


def raw_lines(files: dict[str, Path]) -> pd.DataFrame:
    """R's format takes half a minute to read, so a copy in Parquet is kept with the downloads."""
    original = files["onlineretail.rda"]
    copy = cache_root() / "downloads" / "online-retail" / f"{content_digest(original)}.parquet"
    with suppress(OSError, ValueError):  # it is missing or damaged
        return pd.read_parquet(copy)
    with replacing(copy) as scratch:
        order_lines(original).to_parquet(scratch)
    return pd.read_parquet(copy)


def online_retail(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    lines = raw_lines(files)
    lines = lines[~pd.DataFrame(faults(lines)).any(axis="columns")]
    rows = pd.DataFrame(
        {
            "user_id": lines["CustomerID"].astype(int).astype(str),
            "basket_id": lines["InvoiceNo"].astype(str),
            "item_id": lines["StockCode"].astype(str),
            "title": lines["Description"].astype(str).str.strip().str.capitalize(),
            "timestamp": lines["InvoiceDate"],
        }
    )
    return {
        "items": rows[["item_id", "title"]].drop_duplicates("item_id", keep="last"),
        "interactions": rows[["user_id", "item_id", "timestamp"]],
        "baskets": rows[["basket_id", "item_id"]],
    }
