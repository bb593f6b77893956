"""Picks the best few of each row of scores, without sorting the rest."""

from collections.abc import Callable, Iterable
from math import isqrt

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from stylerec.data.clicks import Clicks, as_text, row_numbers, sliced
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches


def top_items(scores: np.ndarray, k: int, counts: np.ndarray | None = None) -> np.ndarray:
    """The columns of each row's k highest scores, best first. The earlier column wins a tie.

    With `counts`, a tie that runs on past the end of the list goes to the most popular items.
    """
    n_rows, n_items = scores.shape
    k = min(k, n_items)
    width = max(1, isqrt(n_items // k))
    # The best of each group is cheap to find, and the (k + 1)th of those is a floor for the top k.
    groups = scores[:, : n_items - n_items % width].reshape(n_rows, width, n_items // width)
    bests = groups.max(axis=1)
    place = max(0, bests.shape[1] - k - 1)
    floors = np.partition(bests, place, axis=1)[:, place]
    rows, items = np.divmod(np.flatnonzero(scores > floors[:, None]), n_items)
    found = np.bincount(rows, minlength=n_rows)
    places = np.arange(len(rows)) - (found.cumsum() - found)[rows]
    above = np.full((n_rows, max(k, found.max(initial=0))), -np.inf)
    columns = np.zeros(above.shape, dtype=int)
    above[rows, places], columns[rows, places] = scores[rows, items], items
    top = columns[np.arange(n_rows)[:, None], np.argsort(-above, kind="stable")[:, :k]]
    if len(short := np.flatnonzero(found < k)):  # a tie at the floor fills the rest
        queue = np.arange(n_items) if counts is None else np.argsort(-counts, kind="stable")
        for row in short:
            top[row, found[row] :] = queue[scores[row, queue] == floors[row]][: k - found[row]]
    return top


def top_unseen(
    scores: np.ndarray, seen: sparse.csr_array, k: int, counts: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, columns and places, from 1, of each row's best k items that are not `seen`.

    The scores of the seen items are overwritten with minus infinity, which is never listed.
    """
    scores[row_numbers(seen), seen.indices] = -np.inf
    top = top_items(scores, k, counts)
    rows, places = np.isfinite(scores[np.arange(len(top))[:, None], top]).nonzero()
    return rows, top[rows, places], places + 1


def top_places(
    scores: np.ndarray, seen: sparse.csr_array, k: int, counts: np.ndarray | None = None
) -> sparse.csr_array:
    """The same, as a matrix that holds the places."""
    rows, items, places = top_unseen(scores, seen, k, counts)
    return sparse.csr_array((places.astype(np.float32), (rows, items)), shape=scores.shape)


def top_table(
    scores: Callable[[slice], np.ndarray],
    barred: Clicks,
    k: int,
    among: Iterable[str] | None = None,
    counts: np.ndarray | None = None,
    at_once: int | None = None,
) -> pd.DataFrame:
    """Rows of user_id, rank, item_id and score. A list is short if the candidates run out.

    `scores` gives those of some rows of `barred`, which holds what each row may not be offered.
    They may be overwritten.
    """
    if k < 1:
        raise StyleRecError(f"A list needs at least one place, but k is {k}.")
    if among is not None:
        offered = as_text(barred.items).isin(as_text(as_ids(among)))
        penalty = np.where(offered, 0, -np.inf).astype(np.float32)
    found = [(*np.empty((3, 0), dtype=int), np.empty(0))]
    for batch in batches(len(barred), len(barred.items), at_once):
        block = scores(batch) if among is None else scores(batch) + penalty
        block = np.require(block, np.result_type(block, np.float32), "W")
        rows, items, ranks = top_unseen(block, sliced(barred.matrix, batch), k, counts)
        found.append((batch.start + rows, ranks, items, block[rows, items]))
    rows, ranks, items, values = map(np.concatenate, zip(*found, strict=True))
    users, items = barred.users[rows], barred.items[items]
    return pd.DataFrame(
        {"user_id": users, "rank": ranks, "item_id": items, "score": values}, copy=False
    )


def as_ids(ids: Iterable[str]) -> pd.Index:
    """One string is one id, not a sequence of letters."""
    return pd.Index(list(ids) if is_list_like(ids) else [ids])
