"""The raw order lines of `online-retail`, and the rules that turn them into a shop's tables."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from stylerec.cache import cached

# Each rule marks the lines that it removes.
RULES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "cancellation": lambda lines: lines["InvoiceNo"].str.startswith("C"),
    "no quantity or price": lambda lines: (lines["Quantity"] <= 0) | (lines["UnitPrice"] <= 0),
    "postage or fee": lambda lines: ~lines["StockCode"].str.match(r"\d{5}"),
    "unknown customer": lambda lines: lines["CustomerID"].isna(),
}


def order_lines(path: Path) -> pd.DataFrame:
    """The file as it is, with nothing cleaned."""
    import rdata  # slow to import, and only this data set needs it

    times = {"POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s")}
    converters = {**rdata.conversion.DEFAULT_CLASS_MAP, **times}
    lines = rdata.read_rda(path, constructor_dict=converters)["onlineretail"]
    return lines.rename(columns=str).reset_index(drop=True)


def online_retail(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    lines = cached(order_lines, files["onlineretail.rda"])
    for removes in RULES.values():
        lines = lines[~removes(lines)]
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
