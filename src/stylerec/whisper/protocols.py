"""The two ways to judge a matcher: on the whole catalogue, and on short lists as the paper does."""

from collections.abc import Collection, Iterable

import numpy as np
from scipy import sparse

from stylerec.data.clicks import by_row
from stylerec.evaluation.ranking import Ranks, ndcg, rank, recall, reciprocal_rank
from stylerec.evaluation.results import Results
from stylerec.whisper.pairs import Pairs


def short_lists(right: sparse.csr_array, length: int, seed: int = 0) -> np.ndarray:
    """For each request, one of its right items and then `length` − 1 different wrong ones."""
    rng, n_items = np.random.default_rng(seed), right.shape[1]
    length = min(length, 1 + n_items - np.diff(right.indptr).max())
    lists = np.empty((right.shape[0], length), dtype=int)
    for row, answers in zip(lists, by_row(right), strict=True):
        drawn = rng.choice(n_items, length - 1 + len(answers), replace=False)
        row[0], row[1:] = rng.choice(answers), drawn[~np.isin(drawn, answers)][: length - 1]
    return lists


def rank_in_lists(scores: np.ndarray, lists: np.ndarray) -> Ranks:
    """Where each list's first item comes in it. A tie is settled by lot."""
    listed = np.take_along_axis(scores, lists, axis=1)
    ahead, level = (listed > listed[:, :1]).sum(axis=1), (listed == listed[:, :1]).sum(axis=1)
    places = 1 + ahead + np.random.default_rng(0).integers(level)
    return Ranks(np.arange(len(lists)), places, np.full(len(lists), lists.shape[1]))


def record(
    results: Results,
    dataset: str,
    model: str,
    runs: Iterable[np.ndarray],
    test: Pairs,
    train: Pairs,
    every_k: bool = True,
    ks: Collection[int] = (),
) -> None:
    """Record each seed's scores under both protocols, and for seen and unseen items apart."""
    two, ten = short_lists(test.right, 2), short_lists(test.right, 10)
    seen = test.items.isin(train.items[train.right.indices])[test.right.indices]
    found: dict[tuple[str, str], list[np.ndarray]] = {}
    for scores in runs:
        whole, in_ten = rank(scores, test.right), rank_in_lists(scores, ten)
        values = {("", f"recall@{k}"): recall(whole, k) for k in sorted({10, *ks})}
        values["", "mrr"] = reciprocal_rank(whole)
        values["list of two", "precision@1"] = recall(rank_in_lists(scores, two), 1)
        for k in (1, 2, 3, 4) if every_k else ():
            values["list of ten", f"precision@{k}"] = recall(in_ten, k) / k
            values["list of ten", f"recall@{k}"] = recall(in_ten, k)
        values["list of ten", "ndcg"] = ndcg(in_ten, 10)
        for setting, keep in (("seen items", seen), ("unseen items", ~seen)):
            if np.count_nonzero(wanted := whole.per_case(keep)) > 1:
                hits = whole.per_case(keep & (whole.rank <= 10))
                values[setting, "recall@10"] = hits[wanted > 0] / wanted[wanted > 0]
        for key, cases in values.items():
            found.setdefault(key, []).append(cases)
    for (setting, metric), seeds in found.items():
        results.add(dataset, model, metric, seeds, setting)
