"""The mathematics of L = V Vᵀ, where V is items × rank. Nothing of size items × items is formed."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.errors import StyleRecError


def by_size(baskets: sparse.csr_array) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each size of basket: its rows, and their items as one rectangular array."""
    sizes = np.diff(baskets.indptr)
    for size in np.unique(sizes):
        rows = np.flatnonzero(sizes == size)
        yield rows, baskets.indices[baskets.indptr[rows, None] + np.arange(size)].astype(np.int64)


def check_rank(baskets: sparse.csr_array, rank: int) -> None:
    if (largest := np.diff(baskets.indptr).max()) > rank:
        raise StyleRecError(
            f"A DPP of rank {rank} gives probability zero to a basket of {largest} items. "
            f"Raise the rank to {largest}, or remove the larger baskets."
        )


def normaliser(traits: Tensor) -> Tensor:
    """I + VᵀV, which is rank × rank and has the same determinant as I + L."""
    return torch.eye(traits.shape[1]).to(traits) + traits.T @ traits


def log_probability(traits: Tensor, baskets: sparse.csr_array) -> Tensor:
    """Each basket's log probability: its squared volume, over the total for all baskets."""
    check_rank(baskets, traits.shape[1])
    log_volume = traits.new_empty(baskets.shape[0])
    for rows, items in by_size(baskets):
        vectors = traits[items]  # baskets × size × rank
        log_volume[rows] = torch.logdet(vectors @ vectors.mT)
    return log_volume - torch.logdet(normaliser(traits))


def mean_gradient(traits: Tensor, baskets: sparse.csr_array) -> Tensor:
    """The gradient of the mean log probability with respect to V, in closed form."""
    pull = torch.zeros_like(traits)
    for _, items in by_size(baskets):
        vectors = traits[items]
        spread = torch.linalg.solve(vectors @ vectors.mT, vectors)
        pull.index_put_((torch.from_numpy(items),), spread, accumulate=True)
    push = traits @ torch.linalg.inv(normaliser(traits))
    return 2 * (pull / baskets.shape[0] - push)


def next_item(traits: Tensor, carts: sparse.csr_array) -> Tensor:
    """Carts × items: the probability of each item, given that just one more is added."""
    lengths = traits.square().sum(dim=1).repeat(carts.shape[0], 1)
    for rows, items in by_size(carts):
        directions, _ = torch.linalg.qr(traits[items].mT)  # what the cart already covers
        for direction in directions.unbind(dim=2):
            lengths[rows] -= (direction @ traits.T).square()  # keep what sticks out of it
    lengths = lengths.clamp(min=1e-12)  # a cart that fills every direction leaves all items tied
    lengths[carts.nonzero()] = 0
    return lengths / lengths.sum(dim=1, keepdim=True).clamp(min=1e-12)
