"""Whole sets from a DPP: drawn at random, or chosen to be good and varied."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from stylerec.data.clicks import binary_matrix
from stylerec.dpp.kernel import TINY, next_item, normaliser


def marginals(traits: Tensor) -> Tensor:
    """Each item's probability of being in a basket."""
    return (traits @ torch.linalg.inv(normaliser(traits)) * traits).sum(dim=1)


def sample(traits: Tensor, rng: np.random.Generator) -> list[int]:
    """One exact draw (Kulesza and Taskar 2012): keep some of V's axes, then fill them one by one."""
    axes, spread, _ = torch.linalg.svd(traits.double(), full_matrices=False)
    kept = rng.random(len(spread)) < (spread**2 / (1 + spread**2)).cpu().numpy()
    chosen = np.zeros((1, 0), int)
    for _ in range(kept.sum()):
        chances = next_item(axes[:, kept], _as_carts(chosen, len(axes)))[0].cpu().numpy()
        chosen = np.c_[chosen, rng.choice(len(axes), p=chances)]
    return chosen[0].tolist()


def greedy_dpp(similarity: np.ndarray, log_quality: np.ndarray, size: int) -> list[int]:
    """Add the item that most enlarges the volume, `size` times. Minus infinity is never chosen.

    Each step takes one more direction away from every item (Chen, Zhang and Zhou 2018).
    """
    heights, taken = similarity.diagonal().astype(float), np.zeros((0, len(similarity)))
    left, chosen = log_quality.astype(float), list[int]()
    for _ in range(min(size, int(np.isfinite(left).sum()))):
        chosen.append(best := int(np.argmax(left + np.log(heights.clip(min=TINY)))))
        along = (similarity[best] - taken[:, best] @ taken) / max(heights[best], TINY) ** 0.5
        taken, heights, left[best] = np.vstack([taken, along]), heights - along**2, -np.inf
    return chosen


def greedy(directions: Tensor, quality: np.ndarray, size: int) -> np.ndarray:
    """`greedy_dpp` for each row of `quality`, with −1 where the items of a positive one run out.

    An item's vector points along its direction, with its quality as the squared length.
    """
    similarity, rows = (directions @ directions.T).cpu().numpy(), np.full((len(quality), size), -1)
    with np.errstate(divide="ignore"):
        for row, logs in zip(rows, np.log(quality), strict=True):
            chosen = greedy_dpp(similarity, logs, size)
            row[: len(chosen)] = chosen
    return rows


def title_directions(titles: Iterable[str], rank: int = 64) -> Tensor:
    """A unit vector per title. Titles that share runs of letters point the same way."""
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4))
    letters = counter.fit_transform(title or "?" for title in titles)
    axes, spread, _ = randomized_svd(letters, rank, random_state=0)
    return torch.tensor(normalize(axes * spread))


def _as_carts(chosen: np.ndarray, n_items: int) -> sparse.csr_array:
    rows, places = np.nonzero(chosen >= 0)
    return binary_matrix(rows, chosen[rows, places], (len(chosen), n_items))
