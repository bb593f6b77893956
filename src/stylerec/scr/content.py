"""Algorithms 1 and 2 of the paper: from items' vectors to users' vectors and training examples."""

import numpy as np
from scipy import sparse

from stylerec.data.clicks import row_numbers, select_entries, shuffled_places
from stylerec.errors import StyleRecError

SAMPLE_SIZE = 5  # the paper's k
MAX_EXAMPLES = 200_000
ENOUGH_USERS = 50


def sample_items(histories: sparse.csr_array, seed: int, k: int = SAMPLE_SIZE) -> sparse.csr_array:
    """Up to k random items of each row. A row's draw depends on that row and the seed alone."""
    codes = np.random.default_rng(seed).integers(2**64, size=histories.shape[1], dtype=np.uint64)
    codes, rows = codes[histories.indices], row_numbers(histories)
    row_codes = np.zeros(histories.shape[0], dtype=np.uint64)
    np.add.at(row_codes, rows, codes)
    keys = codes * (row_codes[rows] | 1)  # wraps round, which mixes the item's code with the row's
    return select_entries(histories, shuffled_places(histories, keys) < k)


def average(chosen: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The mean of each row's chosen items' values; zeros for an empty row."""
    sizes = np.maximum(np.diff(chosen.indptr), 1).astype(np.float32)
    return (chosen @ values) / sizes[:, None]


def propagate_labels(
    histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Label propagation: for each user, the mean of a few labelled items, and their styles."""
    is_labelled = labels.sum(axis=1) > 0
    labelled = select_entries(histories, is_labelled[histories.indices])
    chosen = sample_items(labelled[np.diff(labelled.indptr) > 0], seed)  # five, if she has five
    shares = average(chosen, labels)
    return average(chosen, vectors), shares


def training_samples(
    histories: sparse.csr_array,
    vectors: np.ndarray,
    labels: np.ndarray,
    seed: int,
    as_shares: bool = False,
    strict: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 2: ten rounds of `propagate_labels`, with the shares turned into yes or no."""
    if not (histories @ labels).any():
        raise StyleRecError("No training user has an item with a known style to learn from.")
    if strict:  # or one item among fewer would be over a fifth
        histories = with_five(histories, labels)
    n_rounds = np.clip(MAX_EXAMPLES // histories.shape[0], 1, 10)  # a large shop needs fewer
    rounds = [propagate_labels(histories, vectors, labels, seed + n) for n in range(n_rounds)]
    inputs, shares = map(np.vstack, zip(*rounds, strict=True))
    return inputs, shares if as_shares else has_style(shares, strict).astype(np.float32)


def with_five(histories: sparse.csr_array, labels: np.ndarray) -> sparse.csr_array:
    """The users who have five labelled items; or everyone, if those are too few."""
    has_five = histories @ labels.any(axis=1) >= SAMPLE_SIZE
    return histories[has_five] if has_five.sum() >= ENOUGH_USERS else histories


def has_style(shares: np.ndarray, strict: bool) -> np.ndarray:
    """The paper's prose asks for at least one item. Its Algorithm 2 is `strict`: over one in five."""
    return shares > (1 / SAMPLE_SIZE + 1e-6 if strict else 0)
