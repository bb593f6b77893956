"""Requests with their right answers, split so that no request is on two sides."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks, binary_matrix, by_row
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import Split, split_rows

MAX_SCORES = 64_000_000  # requests × items, for one model
MAX_ITEMS = 1_000_000


@dataclass(frozen=True, eq=False)
class Pairs:
    """Distinct requests, a catalogue to search, and which item is right for which request."""

    requests: list[str]
    items: pd.Index
    texts: list[str]
    titles: list[str]  # each is also the start of its item's text
    right: sparse.csr_array  # requests × items

    @classmethod
    def from_rows(cls, shop: Shop, rows: pd.DataFrame, others: np.ndarray | bool) -> Pairs:
        """The catalogue is the items that the rows name, and the `others`."""
        items = shop.item_ids[shop.item_ids.isin(rows["item_id"]) | others]
        found = Clicks.from_table(rows, items, by="request")
        texts, titles = shop.texts()[items].tolist(), shop.column("title")[items].tolist()
        return cls(found.users.tolist(), items, texts, titles, found.matrix)

    @classmethod
    def catalogue(cls, shop: Shop) -> Pairs:
        """Every item, and no request."""
        return cls.from_rows(shop, pd.DataFrame({"request": [], "item_id": []}, dtype=str), True)

    def affordable(self) -> Pairs:
        """Itself, or a random sample of its requests whose scores fit in memory."""
        count = MAX_SCORES // len(self.items)
        kept = np.sort(np.random.default_rng(0).permutation(len(self.requests))[:count])
        return replace(self, requests=[self.requests[row] for row in kept], right=self.right[kept])

    def asking(self, requests: list[str]) -> Pairs:
        """The same catalogue, with new requests whose answers are not known."""
        unknown = sparse.csr_array((len(requests), len(self.items)))
        return replace(self, requests=requests, right=unknown)

    def history(self, items: pd.Index) -> list[list[str]]:
        """For each of `items`, the requests here that it answered."""
        rows = Clicks(sparse.csr_array(self.right.T), self.items, self.items).of(items).matrix
        return [[self.requests[r] for r in row] for row in by_row(rows)]

    def with_noise(self, share: float, seed: int) -> Pairs:
        """Give a random `share` of the pairs one another's items."""
        rng, (rows, items) = np.random.default_rng(seed), self.right.nonzero()
        spoilt = rng.permutation(len(rows))[: round(share * len(rows))]
        items[spoilt] = items[np.roll(spoilt, 1)]
        return replace(self, right=binary_matrix(rows, items, self.right.shape))


def narrowed(pairs: Pairs, n_items: int) -> Pairs:
    """The same requests, with their right items and enough random others to make `n_items`."""
    if len(pairs.items) <= n_items:
        return pairs
    lots = np.random.default_rng(0).random(len(pairs.items))
    lots[pairs.right.indices] = -1
    kept = np.sort(np.argsort(lots)[: max(n_items, np.count_nonzero(lots < 0))])
    texts, titles = ([column[item] for item in kept] for column in (pairs.texts, pairs.titles))
    return Pairs(pairs.requests, pairs.items[kept], texts, titles, pairs.right[:, kept])


def answered(shop: Shop) -> pd.DataFrame:
    """The rows that pair a request with a right item. Of graded ones, the scale's top quarter."""
    table = shop["requests"]
    if (shop.texts() == "").all():
        raise StyleRecError(f"No item of {shop.name} has a title or a text to match a request to.")
    table = table[table["item_id"] != ""]
    if "grade" in table:
        low, high = shop.scale("grade")
        table = table[table["grade"] >= low + 0.75 * (high - low)]
    return table


def split_requests(shop: Shop, seed: int) -> Split[Pairs, Pairs]:
    """Hold out a tenth of the requests for validation, and a fifth (or the fixed ones) for test.

    Both search every item. If items.csv has a split, each searches the items marked as its own
    and those that its requests name.
    """
    table, items = answered(shop), shop["items"]
    if len(items) > MAX_ITEMS:
        raise StyleRecError(
            f"items.csv has {len(items):,} items, and requests can be tested on {MAX_ITEMS:,} at "
            "most. Take one department at a time."
        )
    wording = table["request"].str.casefold().str.split().str.join(" ")
    parts = split_rows(table, wording, validation=0.1, test=0.2, seed=seed)

    def held_out(part: str) -> Pairs:
        others = (items["split"] == part).to_numpy() if "split" in items else True
        return Pairs.from_rows(shop, getattr(parts, part), others)

    return Split(
        Pairs.from_rows(shop, parts.train, False), held_out("validation"), held_out("test")
    )
