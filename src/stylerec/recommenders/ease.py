"""EASE's weights: exact while an items × items matrix fits, and sparse beyond that."""

from collections.abc import Iterator

import numpy as np
from scipy import linalg, sparse

from stylerec.evaluation.ranking import batches
from stylerec.recommenders.top import top_items

DENSE_ITEMS = 20_000  # 1.6 GB
GROUP, CONSULTED, KEPT = 500, 2000, 300  # beyond that: see `sparse_weights`

type Weights = np.ndarray | sparse.csr_array  # column j predicts item j


def ease_weights(clicks: sparse.csr_array, penalty: float) -> Weights:
    solve = exact_weights if clicks.shape[1] <= DENSE_ITEMS else sparse_weights
    return solve(clicks, penalty)


def exact_weights(clicks: sparse.csr_array, penalty: float) -> np.ndarray:
    gram = gram_matrix(clicks)
    gram[np.diag_indices_from(gram)] += penalty
    # By Cholesky's method. LAPACK reads by columns, so given the transpose it needs no copy.
    weights = linalg.inv(gram.T, overwrite_a=True, check_finite=False, assume_a="pos").T
    weights /= -np.diag(weights)
    np.fill_diagonal(weights, 0)  # an item may not predict itself
    return weights


def sparse_weights(clicks: sparse.csr_array, penalty: float) -> sparse.csr_array:
    """Each `GROUP` of like items is regressed on only the `CONSULTED` items nearest to it, and each
    item has only its `KEPT` largest weights. The idea is from Steck's Markov random fields (2019).
    """
    by_item, columns, order = clicks.tocsc(), [], []
    for group, consulted in neighbourhoods(clicks):
        found = exact_weights(by_item[:, consulted].tocsr(), penalty).T[: len(group)]
        kept = top_items(np.abs(found), KEPT)
        starts = np.arange(len(group) + 1) * kept.shape[1]
        entries = (np.take_along_axis(found, kept, 1).ravel(), consulted[kept].ravel(), starts)
        columns.append(sparse.csr_array(entries, (len(group), clicks.shape[1])))
        order.append(group)
    weights = sparse.vstack(columns, "csr")[np.argsort(np.concatenate(order))].T.tocsr()
    weights.eliminate_zeros()
    return weights


def neighbourhoods(clicks: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Groups that share out the catalogue. Each comes with the items to consult, its own first."""
    lengths = np.sqrt(clicks.power(2).sum(axis=0))
    unit = sparse.csr_array(clicks / np.maximum(lengths, 1e-9))  # so dot products are cosines
    by_item, waiting = unit.T.tocsr(), np.argsort(-lengths, kind="stable")
    while len(waiting):
        # The most popular item that waits, with the neighbours of its neighbours among the rest.
        nearby = (by_item[waiting[:1]] @ unit).toarray()[0, waiting]
        reach = np.bincount(waiting, nearby, len(lengths)).astype(unit.dtype)
        chosen = np.argsort(-(by_item @ (unit @ reach))[waiting], kind="stable")[:GROUP]
        group, waiting = waiting[chosen], np.delete(waiting, chosen)
        cosines = by_item[group] @ unit
        pull = np.bincount(cosines.indices, cosines.data**2, len(lengths)).astype(float)
        pull[group] = np.inf
        nearest = top_items(pull[None], CONSULTED)[0]
        yield nearest[: len(group)], nearest


def gram_matrix(columns: sparse.csr_array) -> np.ndarray:
    """The dot product of every pair of items' columns."""
    rows, columns = sparse.csr_array(columns.T), sparse.csr_array(columns)
    gram = np.empty((rows.shape[0],) * 2, rows.dtype)
    for batch in batches(*gram.shape):  # the whole product, held sparse, could be thrice the size
        gram[batch] = (rows[batch] @ columns).toarray()
    return gram
