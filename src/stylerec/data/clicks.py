"""Who touched what, as a sparse matrix of zeros and ones that keeps its ids."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.errors import StyleRecError

FEW = 20  # so few ids are quicker to look up one by one


def binary_matrix(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
) -> sparse.csr_array:
    """A matrix with a 1 at each (row, column), however often the pair is given."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def row_numbers(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry: the partner of `matrix.indices`."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def by_row(matrix: sparse.csr_array) -> list[np.ndarray]:
    """For each row, the columns of its stored entries."""
    return [matrix.indices[start:end] for start, end in pairwise(matrix.indptr)]


def sliced(matrix: sparse.csr_array, rows: slice) -> sparse.csr_array:
    """`matrix[rows]`, with no copy if that is all of it."""
    return matrix if rows.start == 0 and rows.stop >= matrix.shape[0] else matrix[rows]


def shuffled_places(matrix: sparse.csr_array, keys: np.ndarray) -> np.ndarray:
    """Each stored entry's place in its row, from 0, once the row is sorted by distinct `keys`."""
    rows, by_key = row_numbers(matrix), np.argsort(keys)
    # Two plain sorts are several times as quick as np.lexsort.
    by_row_then_key = by_key[np.sort(rows[by_key] * len(rows) + np.arange(len(rows))) % len(rows)]
    found = np.empty(matrix.nnz, dtype=int)
    found[by_row_then_key] = np.arange(matrix.nnz) - matrix.indptr[rows]
    return found


def select_entries(matrix: sparse.csr_array, keep: np.ndarray) -> sparse.csr_array:
    """A 1 for each stored entry that the mask keeps."""
    columns, starts = matrix.indices[keep], np.r_[0, keep.cumsum()][matrix.indptr]
    chosen = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), matrix.shape)
    chosen.sort_indices()
    return chosen


def places(ids: pd.Index | pd.Series, among: pd.Index) -> np.ndarray:
    """Where each id is `among` others, or −1. Ids match as text, so 7, 7.0 and "7" are one."""
    if len(ids) <= FEW and ids.dtype == among.dtype == "str":
        return np.array([among.get_loc(i) if i in among else -1 for i in ids.tolist()], dtype=int)
    codes, distinct = pd.factorize(ids)  # each distinct id is looked up once
    return np.append(as_text(among).get_indexer(as_text(distinct)), -1)[codes]


def coded(table: pd.DataFrame, items: pd.Index, by: str) -> tuple[np.ndarray, np.ndarray, pd.Index]:
    """Each click's row, its column (−1 for an unknown item), and the ids of the rows, sorted."""
    rows, users = pd.factorize(table[by], sort=True)
    if (rows < 0).any():
        raise StyleRecError(f"Row {table.index[rows.argmin()]} of the table has no {by}.")
    return rows, places(table["item_id"], items), pd.Index(users)


def as_text(ids: pd.Index) -> pd.Index:
    if ids.dtype == "str":
        return ids
    whole = (int(i) if isinstance(i, float) and i.is_integer() else i for i in ids.tolist())
    return pd.Index(list(map(str, whole)), dtype=str)


@dataclass(frozen=True)
class Clicks:
    """`matrix[u, i]` is 1 where `users[u]` touched `items[i]`. A basket counts as a user."""

    matrix: sparse.csr_array
    users: pd.Index
    items: pd.Index

    @classmethod
    def from_table(cls, table: pd.DataFrame, items: pd.Index, by: str = "user_id") -> Clicks:
        """From rows of `by` and `item_id`. Repeats count once, and unknown items are ignored."""
        rows, columns, users = coded(table, items, by)
        known = columns >= 0
        matrix = binary_matrix(rows[known], columns[known], (len(users), len(items)))
        return cls(matrix, users, items)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def sizes(self) -> np.ndarray:
        """How many items each user has."""
        return np.diff(self.matrix.indptr)

    @property
    def counts(self) -> np.ndarray:
        """How many users each item has."""
        return self._counts.copy()

    @cached_property
    def _counts(self) -> np.ndarray:
        return np.bincount(self.matrix.indices, minlength=len(self.items))

    def __getstate__(self) -> dict[str, object]:
        """Equal clicks pickle alike, whether or not they have been counted."""
        return {name: value for name, value in vars(self).items() if name != "_counts"}

    def rows(self, chosen: np.ndarray) -> Clicks:
        return Clicks(self.matrix[chosen], self.users[chosen], self.items)

    def commonest(self, n_items: int) -> Clicks:
        """Only that many items: those with the most users, in their present order."""
        kept = np.sort(np.argsort(-self.counts, kind="stable")[:n_items])
        return Clicks(self.matrix[:, kept], self.users, self.items[kept])

    def of(self, users: pd.Index) -> Clicks:
        """These users' rows, in this order. An unknown user gets an empty row."""
        rows = places(users, self.users)
        first = self.matrix.indptr[rows]
        sizes = np.where(rows >= 0, self.matrix.indptr[rows + 1] - first, 0)
        starts = np.append(0, sizes.cumsum())
        entries = np.arange(starts[-1]) + np.repeat(first - starts[:-1], sizes)
        parts = (self.matrix.data[entries], self.matrix.indices[entries], starts)
        matrix = sparse.csr_array(parts, (len(users), len(self.items)))
        matrix.sort_indices()
        return Clicks(matrix, users, self.items)

    def filtered(self, min_items: int, min_users: int = 0) -> Clicks:
        """Drop light users and rare items, again and again, until all that remain qualify."""
        clicks = self
        while len(clicks) and len(clicks.items):
            users, items = clicks.sizes >= min_items, clicks.counts >= min_users
            if users.all() and items.all():
                return clicks
            clicks = Clicks(
                clicks.matrix[users][:, items], clicks.users[users], clicks.items[items]
            )
        raise StyleRecError(
            f"Nothing is left once each user or basket must have {min_items} items, and each item "
            f"{min_users} users. Bring more data, or lower min_items and min_users if you set them."
        )


def over(clicks: Clicks, items: pd.Index) -> Clicks:
    """The same users, with a column for each of `items`. Their other clicks are dropped."""
    columns = places(clicks.items, items)
    kept = np.flatnonzero(columns >= 0)
    mover = binary_matrix(kept, columns[kept], (len(columns), len(items)))
    return Clicks((clicks.matrix @ mover).sorted_indices(), clicks.users, items)
