"""For a folder of raw exports: each file's columns, and a shop.yml to start from."""

from pathlib import Path

from stylerec.data.shop import OPTIONAL_COLUMNS, REQUIRED_COLUMNS
from stylerec.data.sources import READABLE, Source, plain_name, table_files
from stylerec.data.tables import headings
from stylerec.errors import StyleRecError

GUESSES = {  # the best first
    "item_id": "sku lineitem_sku stockcode stock_code product_id asin article_id product_code",
    "title": "product_name lineitem_name product_title item_name description",
    "user_id": "customer_id customerid customer client_id email user",
    "basket_id": "order_id order_no order_number invoiceno invoice_no invoice order",
    "timestamp": "created_at paid_at order_date invoicedate invoice_date date time",
    "quantity": "qty lineitem_quantity",
    "event": "event_type action",
}
TABLES = ("items", "interactions", "baskets")


def starter(folder: Path) -> str:
    """The guesses go by the columns' names alone, so they are shown and never applied."""
    columns, lines = {}, []
    for path in table_files(folder):
        try:
            if path.suffix.lower() in READABLE:
                columns[path] = headings(Source(path))
                lines.append(f"{path.name} has the columns: {', '.join(columns[path])[:1000]}")
        except StyleRecError as error:
            lines.append(str(error))
    if columns:
        lines.append("Say what they are in a file named shop.yml, in the folder. Check this guess:")
    for table in TABLES if columns else ():
        guesses = {path: _guess(table, names) for path, names in columns.items()}
        required = dict.fromkeys(REQUIRED_COLUMNS[table], "ITS COLUMN")
        path = max(guesses, key=lambda p: (len(guesses[p].keys() & required), len(guesses[p])))
        line = Source(path, table).line(file=path.name, **required | guesses[path])
        is_whole = table == "items" or guesses[path].keys() >= required.keys()
        lines.append(f"    {line}" if is_whole else f"    # {line}")
    return "\n".join(lines)


def _guess(table: str, names: list[str]) -> dict[str, str]:
    found = {plain_name(name): " ".join(name.split()) for name in names}
    is_shopify = {"name", "lineitem_sku"} <= found.keys() and table != "items"
    if is_shopify:  # it calls an order's number Name, and fills in only the order's first line
        found["order"] = found["name"]
    return ({"per_order": found["name"]} if is_shopify else {}) | {
        column: found[known[0]]
        for column in (*REQUIRED_COLUMNS[table], *OPTIONAL_COLUMNS[table])
        if (known := [g for g in [column, *GUESSES.get(column, "").split()] if g in found])
    }
