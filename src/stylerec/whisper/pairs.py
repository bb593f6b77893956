"""Requests with their right answers, split so that no request is on two sides."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import Split, split_rows


@dataclass(frozen=True)
class Pairs:
    """Distinct requests, a catalogue to search, and which item is right for which request."""

    requests: list[str]
    items: pd.Index
    texts: list[str]
    right: sparse.csr_array  # requests × items


def split_requests(shop: Shop, seed: int) -> Split[Pairs, Pairs]:
    """Hold out a tenth of the requests for validation, and a fifth (or the fixed ones) for test.

    Test searches the items marked `test`, if items.csv has a split, and otherwise every item.
    The other two parts search the items that they name. Of graded pairs, those in the top
    quarter of the scale count as right.
    """
    table, texts, items = shop["requests"], shop.texts(), shop["items"]
    if (texts == "").all():
        raise StyleRecError(f"No item of {shop.name} has a title or a text to match a request to.")
    table = table[table["item_id"] != ""]
    if "grade" in table:
        low, high = table["grade"].min(), table["grade"].max()
        table = table[~(table["grade"] < low + 0.75 * (high - low))]
    wording = table["request"].str.casefold().str.split().str.join(" ")
    parts = split_rows(table, wording, validation=0.1, test=0.2, seed=seed)

    def pairs(rows: pd.DataFrame, others: np.ndarray | bool = False) -> Pairs:
        catalogue = shop.item_ids[shop.item_ids.isin(rows["item_id"]) | others]
        found = Clicks.from_table(rows, catalogue, by="request")
        return Pairs(found.users.tolist(), catalogue, texts[catalogue].tolist(), found.matrix)

    on_sale = (items["split"] == "test").to_numpy() if "split" in items else True
    return Split(pairs(parts.train), pairs(parts.validation), pairs(parts.test, on_sale))
