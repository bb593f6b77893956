"""Alternating least squares for implicit feedback, by conjugate gradients.

The start, the rounds and the steps are those of the `implicit` library. Here many rows take each
step together, so that most of the work is a few large products.
"""

import warnings

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from stylerec.compute import wide_products
from stylerec.training import progress

ROUNDS, STEPS = 15, 3
NUMBERS_AT_ONCE = 1_000_000
TINY = 1e-20


@wide_products()
def factorise(
    clicks: sparse.csr_array, factors: int, penalty: float, confidence: float, seed: int
) -> np.ndarray:
    """The items' vectors, after fitting the users to the items and the items to the users in turn."""
    clicks, copies = _merge_singles(clicks)
    roots = torch.tensor(copies, dtype=torch.float32).sqrt()
    rng, step = np.random.default_rng(seed), max(1, NUMBERS_AT_ONCE // factors)
    vectors = [torch.tensor(rng.random((n, factors), np.float32)) * 0.01 for n in clicks.shape]
    blocks = [
        [_pattern(side[start : start + step]) for start in range(0, side.shape[0], step)]
        for side in (clicks, sparse.csr_array(clicks.T))
    ]
    for _ in progress(ROUNDS, "iALS"):
        for side, fixed in enumerate(vectors[::-1]):
            # A row that stands for n users has n times the squared error: scale it and its target.
            targets = roots if side else torch.ones(len(fixed))
            fixed = fixed * targets[:, None]
            unclicked = fixed.T @ fixed + penalty * torch.eye(factors)
            for moved, clicked in zip(vectors[side].split(step), blocks[side], strict=True):
                _improve(moved, fixed, targets, clicked, unclicked, confidence)
    return vectors[1].numpy()


def _merge_singles(clicks: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
    """Users whose only click is the same get the same vector, so one row can stand for them all."""
    singles = np.flatnonzero(np.diff(clicks.indptr) == 1)
    _, first, counts = np.unique(clicks[singles].indices, return_index=True, return_counts=True)
    copies = np.ones(clicks.shape[0])
    copies[singles] = 0
    copies[singles[first]] = counts
    return clicks[copies > 0], copies[copies > 0]


def _improve(
    moved: Tensor,
    fixed: Tensor,
    targets: Tensor,
    clicked: Tensor,
    unclicked: Tensor,
    confidence: float,
) -> None:
    """Move each row, in place, towards the solution of its own weighted ridge regression."""

    def summed(weights: Tensor) -> Tensor:
        columns, starts = clicked.col_indices(), clicked.crow_indices()[:-1]
        return embedding_bag(columns, fixed, starts, mode="sum", per_sample_weights=weights)

    def extra(rows: Tensor) -> Tensor:
        """What each click weighs beyond a non-click, times the score that `rows` give it."""
        return (confidence - 1) * torch.sparse.sampled_addmm(clicked, rows, fixed.T).values()

    wanted = confidence * targets[clicked.col_indices()]
    residual = summed(wanted - extra(moved)).addmm_(moved, unclicked, alpha=-1)
    direction, size = residual.clone(), _dot(residual, residual)
    for _ in range(STEPS):
        change = summed(extra(direction)).addmm_(direction, unclicked)
        curve = _dot(direction, change)
        length = torch.where((size > TINY) & (curve > TINY), size / curve, 0)
        moved.addcmul_(length, direction)
        residual.addcmul_(length, change, value=-1)
        size, before = _dot(residual, residual), size
        direction.mul_(size / before.clamp(min=TINY)).add_(residual)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(dim=1, keepdim=True)


def _pattern(clicks: sparse.csr_array) -> Tensor:
    """Where the clicks are, with a value of zero for each."""
    starts, columns = torch.tensor(clicks.indptr).long(), torch.tensor(clicks.indices).long()
    with warnings.catch_warnings(action="ignore"):  # torch calls its sparse tensors a beta
        return torch.sparse_csr_tensor(starts, columns, torch.zeros(clicks.nnz), clicks.shape)
