"""Picks the best few of each row of scores, without sorting the rest."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import sparse

from stylerec.data.clicks import Clicks, as_text
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches


def top_items(scores: np.ndarray, k: int, counts: np.ndarray | None = None) -> np.ndarray:
    """The columns of each row's k highest scores, best first. The earlier column wins a tie.

    With `counts`, a tie that runs on past the end of the list goes to the most popular items.
    """
    n_rows, n_items = scores.shape
    k, width = min(k, n_items), max(1, n_items // (8 * k))
    # The best of each group is cheap to find, and the (k + 1)th of those is a floor for the top k.
    groups = scores[:, : n_items - n_items % width].reshape(n_rows, width, n_items // width)
    bests = groups.max(axis=1)
    place = max(0, bests.shape[1] - k - 1)
    floors = np.partition(bests, place, axis=1)[:, place]
    rows, items = np.divmod(np.flatnonzero(scores > floors[:, None]), n_items)
    order = np.lexsort((-scores[rows, items], rows))
    found = np.bincount(rows, minlength=n_rows)
    places = np.arange(len(rows)) - (found.cumsum() - found)[rows]
    top = np.empty((n_rows, k), dtype=int)
    top[rows[places < k], places[places < k]] = items[order][places < k]
    queue = np.arange(n_items) if counts is None else np.argsort(-counts, kind="stable")
    for row in np.flatnonzero(found < k):  # a tie at the floor fills the rest
        top[row, found[row] :] = queue[scores[row, queue] == floors[row]][: k - found[row]]
    return top


def top_places(
    scores: np.ndarray, seen: sparse.csr_array, k: int, counts: np.ndarray | None = None
) -> sparse.csr_array:
    """Each row's best k items that are not `seen`, as a matrix that holds their places, from 1.

    The scores of the seen items are overwritten with minus infinity, which is never listed.
    """
    scores[seen.nonzero()] = -np.inf
    top = top_items(scores, k, counts)
    rows, places = np.nonzero(np.isfinite(np.take_along_axis(scores, top, axis=1)))
    return sparse.csr_array((np.float32(places + 1), (rows, top[rows, places])), shape=scores.shape)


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
    """
    if k < 1:
        raise StyleRecError(f"A list needs at least one place, but k is {k}.")
    offered = among is None or as_text(barred.items).isin(as_text(as_ids(among)))
    penalty, found = np.where(offered, 0, -np.inf).astype(np.float32), [np.empty((4, 0))]
    for batch in batches(len(barred), len(barred.items), at_once):
        block = scores(batch) + penalty
        rows, items, ranks = sparse.find(top_places(block, barred.matrix[batch], k, counts))
        found.append(np.array([batch.start + rows, ranks, items, block[rows, items]]))
    entries = np.hstack(found)
    rows, ranks, items, values = entries[:, np.lexsort(entries[1::-1])]
    return pd.DataFrame(
        {
            "user_id": barred.users[rows.astype(int)],
            "rank": ranks.astype(int),
            "item_id": barred.items[items.astype(int)],
            "score": values,
        }
    )


def as_ids(ids: Iterable[str]) -> pd.Index:
    """One string is one id, not a sequence of letters."""
    return pd.Index(list(ids) if is_list_like(ids) else [ids])
