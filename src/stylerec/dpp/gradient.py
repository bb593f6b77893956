"""The gradient of a DPP's log probability, in closed form."""

from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import wide_products
from stylerec.dpp.kernel import by_size, gathered, normaliser

TABLE_ITEMS = 400  # up to here, it is quicker to work out all of L once and look its entries up
MANY = 150  # baskets of one size: enough to be worth inverting side by side


class Batch:
    """Some baskets, arranged once for any number of gradients."""

    def __init__(self, baskets: sparse.csr_array) -> None:
        self.baskets = baskets

    def __len__(self) -> int:
        return self.baskets.shape[0]

    def pulls(self, traits: Tensor) -> Tensor:
        """The gradient of the mean log squared volume: each basket pulls its own vectors apart."""
        total = self._by_table(traits) if len(traits) <= TABLE_ITEMS else self._by_vectors(traits)
        return total.mul_(2 / len(self))

    def _by_vectors(self, traits: Tensor) -> Tensor:
        groups = list(gathered(traits, self.baskets))
        pulls = torch.cat([_inverse(v.bmm(v.mT)).mT.bmm(v).flatten(0, 1) for *_, v in groups])
        items = torch.cat([items for _, items, _ in groups])
        return torch.zeros_like(traits).index_add_(0, items, pulls)

    def _by_table(self, traits: Tensor) -> Tensor:
        kernel = traits @ traits.T
        kernel.diagonal().mul_(1 + 50 * torch.finfo(kernel.dtype).eps)  # or a volume can round to 0
        total = torch.zeros_like(kernel)
        for cells in self._cells:
            places = cells.flatten().to(traits.device)
            squares = kernel.view(-1).index_select(0, places).view(cells.shape)
            total.view(-1).scatter_add_(0, places, _invert_side_by_side(squares).flatten())
        return total @ traits

    @cached_property
    def _cells(self) -> list[Tensor]:
        """For each size of basket, size × size × baskets: the places in L of the baskets' pairs."""
        groups = [np.ascontiguousarray(items.T) for _, items in by_size(self.baskets)]
        return [
            torch.from_numpy(items[:, None] * self.baskets.shape[1] + items) for items in groups
        ]


def mean_gradient(traits: Tensor, batch: Batch) -> Tensor:
    """The gradient of the mean log probability with respect to V."""
    with wide_products():
        pushes = traits @ (-2 * torch.linalg.inv(normaliser(traits)))  # every vector is pushed in
    return pushes.add_(batch.pulls(traits))


def _inverse(squares: Tensor) -> Tensor:
    """Cholesky's method is the quicker, but fails where rounding has flattened a volume."""
    roots, failed = torch.linalg.cholesky_ex(squares)
    return torch.linalg.inv_ex(squares).inverse if failed.any() else torch.cholesky_inverse(roots)


def _invert_side_by_side(squares: Tensor) -> Tensor:
    """Gauss-Jordan elimination, in place, on size × size × baskets."""
    if squares.shape[2] < MANY:
        return torch.linalg.inv_ex(squares.permute(2, 0, 1)).inverse.permute(1, 2, 0)
    for k in range(len(squares)):
        column = squares[:, k].clone()
        squares[:, k] = 0
        squares[k, k] = 1
        row = squares[k] / column[k]
        squares.addcmul_(column[:, None], row, value=-1)
        squares[k] = row
    return squares
