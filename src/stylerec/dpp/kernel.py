"""The mathematics of L = V Vᵀ, where V is items × rank. Nothing of size items × items is formed."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import wide_products
from stylerec.errors import StyleRecError

PRODUCTS_AT_ONCE = 2_000_000  # few enough to stay in the processor's cache
TINY = 1e-12


def by_size(baskets: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size of basket: its rows, and their items as one rectangular array."""
    sizes = np.diff(baskets.indptr)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        yield rows, baskets.indices[baskets.indptr[rows, None] + np.arange(size)].astype(np.int64)


def gathered(
    traits: Tensor, baskets: sparse.csr_array
) -> Iterator[tuple[np.ndarray, Tensor, Tensor]]:
    """For each size of basket: its rows, their items end to end, and baskets × size × rank.

    One look-up serves all the sizes, so autograd builds one items × rank gradient, not dozens.
    """
    groups = list(by_size(baskets))
    every = np.concatenate([np.zeros(0, np.int64), *(items.ravel() for _, items in groups)])
    index, sizes = torch.from_numpy(every).to(traits.device), [items.size for _, items in groups]
    parts = zip(groups, index.split(sizes), traits.index_select(0, index).split(sizes), strict=True)
    for (rows, items), numbers, vectors in parts:
        yield rows, numbers, vectors.view(*items.shape, traits.shape[1])


def check_rank(baskets: sparse.csr_array, rank: int) -> None:
    if (largest := np.diff(baskets.indptr).max(initial=0)) > rank:
        raise StyleRecError(
            f"A DPP of rank {rank} gives probability zero to a basket of {largest} items. "
            f"Raise the rank to {largest}, or remove the larger baskets."
        )


def normaliser(traits: Tensor) -> Tensor:
    """I + VᵀV, which is rank × rank and has the same determinant as I + L."""
    return torch.eye(traits.shape[-1]).to(traits) + traits.mT @ traits


def log_volume(traits: Tensor, baskets: sparse.csr_array) -> Tensor:
    """The log of the squared volume that each basket's vectors span."""
    check_rank(baskets, traits.shape[1])
    found = traits.new_empty(baskets.shape[0])
    for rows, _, vectors in gathered(traits, baskets):  # baskets × size × rank
        found[rows] = torch.linalg.slogdet(vectors @ vectors.mT).logabsdet
    return found


def log_probability(traits: Tensor, baskets: sparse.csr_array) -> Tensor:
    """Each basket's log probability: its squared volume, over the total for all baskets."""
    return log_volume(traits, baskets) - torch.logdet(normaliser(traits))


def few_at_a_time(traits: Tensor, carts: sparse.csr_array) -> Iterator[tuple[np.ndarray, Tensor]]:
    """Carts of one size and their vectors, in pieces small enough to meet the whole catalogue."""
    for rows, _, vectors in gathered(traits, carts):
        step = max(1, PRODUCTS_AT_ONCE // max(1, vectors.shape[1] * len(traits)))
        for start in range(0, len(rows), step):
            yield rows[start : start + step], vectors[start : start + step]


@wide_products()
def squared_heights(traits: Tensor, carts: sparse.csr_array) -> Tensor:
    """Carts × items: how far each item's vector sticks out of the space that the cart spans."""
    lengths, columns = traits.square().sum(dim=1), traits.T.contiguous()
    heights = traits.new_empty(carts.shape)
    for rows, vectors in few_at_a_time(traits, carts):
        directions = torch.linalg.qr(vectors.mT).Q.mT  # at right angles, and covering the cart
        shadows = (directions.contiguous() @ columns).square_().sum(dim=1)
        heights[rows] = lengths - shadows  # Pythagoras
    heights[np.diff(carts.indptr) >= traits.shape[1]] = 0  # such a cart fills every direction
    return heights


def as_chances(weights: Tensor, carts: sparse.csr_array) -> Tensor:
    """Make each row add up to 1 over the items that are not in its cart. Zeros all tie."""
    weights = weights.clamp_(min=TINY)
    weights[carts.nonzero()] = 0
    return weights.div_(weights.sum(dim=1, keepdim=True).clamp(min=TINY))


def next_item(traits: Tensor, carts: sparse.csr_array) -> Tensor:
    """Carts × items: the probability of each item, given that just one more is added."""
    return as_chances(squared_heights(traits, carts), carts)
