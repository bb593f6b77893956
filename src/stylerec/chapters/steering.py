"""Varies a steering method's strength, and measures what that does to the lists."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from stylerec.evaluation import ranking
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Scorer
from stylerec.recommenders.top import top_places
from stylerec.scr.content import average
from stylerec.scr.restyler import interpolate

# From histories, their plain scores and a one-hot wish, to the scores at strength 1.
type Method = Callable[[sparse.csr_array, np.ndarray, np.ndarray], np.ndarray]
type Lists = list[sparse.csr_array]  # per style asked for: users × items, holding places 1 to 20
LENGTH = 20


def steer(
    score: Scorer, method: Method, users: HeldOut, n_styles: int, strengths: Sequence[float]
) -> list[Lists]:
    """For each strength, every user's list when she asks for each style in turn."""
    blocks: list[list[Lists]] = [[[] for _ in range(n_styles)] for _ in strengths]
    for batch in ranking.batches(*users.hidden.shape):
        seen = users.shown.matrix[batch]
        plain = score(seen)
        for style, wish in enumerate(np.eye(n_styles, dtype=np.float32)):
            steered = method(seen, plain, wish)
            for by_style, strength in zip(blocks, strengths, strict=True):
                moved = interpolate(plain, steered, strength)
                by_style[style].append(top_places(moved, seen, LENGTH))
    return [[sparse.vstack(parts, format="csr") for parts in by_style] for by_style in blocks]


@dataclass(frozen=True)
class Outcome:
    """Each array is users × the style asked for, averaged over the seeds' lists."""

    presence: np.ndarray  # the share of the list that truly has that style
    ndcg: np.ndarray  # against her hidden items, of whatever style
    style_ndcg: np.ndarray  # against her hidden items of that style; NaN if she has none

    @classmethod
    def of(cls, runs: Sequence[Lists], users: HeldOut, labels: np.ndarray) -> Outcome:
        found = [
            [_judge(places, users.hidden, has) for places, has in zip(lists, labels.T, strict=True)]
            for lists in runs
        ]
        return cls(*np.mean(found, axis=0).transpose(1, 2, 0))

    def style_ndcg_by_user(self) -> np.ndarray:
        """The mean over styles, for the users who have a hidden item of any."""
        return np.nanmean(self.style_ndcg[~np.isnan(self.style_ndcg).all(axis=1)], axis=1)


def strengths_for(
    lift: float, strengths: Sequence[float], lifts: Mapping[str, Sequence[float]]
) -> tuple[float, dict[str, float]]:
    """The lift at which to compare some methods, and the strength at which each first reaches it.

    `lifts` holds each method's lift at each strength. If one cannot reach `lift`, all aim lower,
    unless it cannot get halfway: such a method is left behind, at the best that it can do.
    """
    peaks = [min(lift, max(curve)) for curve in lifts.values()]
    lift, found = min(peak for peak in peaks if peak >= max(peaks) / 2), {}
    for method, curve in lifts.items():
        end = int(np.argmax(curve)) + 1
        found[method] = float(np.interp(lift, np.maximum.accumulate(curve[:end]), strengths[:end]))
    return lift, found


def overlap(lists: Lists, others: Lists) -> np.ndarray:
    """Users × styles: the share of each list that is in the other too."""
    shared = [a.sign().multiply(b.sign()).sum(axis=1) for a, b in zip(lists, others, strict=True)]
    return np.transpose(shared) / np.maximum(np.diff(lists[0].indptr), 1)[:, None]


def _judge(places: sparse.csr_array, hidden: sparse.csr_array, has: np.ndarray) -> np.ndarray:
    of_style = sparse.csr_array(hidden.multiply(has > 0))
    of_style.eliminate_zeros()
    found = np.full((3, places.shape[0]), np.nan)
    found[0] = average(places.sign(), has[:, None])[:, 0]
    for row, right in ((1, hidden), (2, of_style)):
        found[row, np.diff(right.indptr) > 0] = ranking.ndcg(ranking.listed(places, right), LENGTH)
    return found
