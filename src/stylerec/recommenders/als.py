"""Alternating least squares for implicit feedback, with each regression solved only roughly.

Before a side moves, the factors are turned until they are uncorrelated, and scaled until both sides
are equally long. That changes no score, and makes a row's regression so well shaped that one
gradient step nearly solves it.
"""

import warnings

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from stylerec.compute import wide_products
from stylerec.data.clicks import row_numbers
from stylerec.training import progress

ROUNDS = 10  # up to a confidence of 10; heavier clicks take more to settle
OVERSHOOT = 1.4  # times the best step, as the other side will follow; below 2, the loss falls
NUMBERS_AT_ONCE = 1_000_000
TINY = 1e-20


@wide_products()
def factorise(
    clicks: sparse.csr_array, factors: int, penalty: float, confidence: float, seed: int
) -> np.ndarray:
    """The items' vectors, after fitting the users to the items and the items to the users in turn."""
    targets, step = _merge_singles(clicks), max(1, NUMBERS_AT_ONCE // factors)
    numbered = sparse.csr_array(
        (np.arange(targets.nnz), targets.indices, targets.indptr), targets.shape
    )
    blocks = [
        [_Block(side[start : start + step]) for start in range(0, side.shape[0], step)]
        for side in (numbered, sparse.csr_array(numbered.T))
    ]
    counts = [torch.from_numpy(targets.sum(axis=side)) for side in (0, 1)]
    start = np.random.default_rng(seed).standard_normal((clicks.shape[1], factors), np.float32)
    vectors = [torch.zeros(targets.shape[0], factors), torch.from_numpy(start) * 0.01]
    errors = torch.from_numpy(confidence * targets.data).float()  # how hard each click pulls
    squares, rounds = torch.ones(factors), round(ROUNDS * np.clip(confidence / 10, 1, 100) ** 0.5)
    for number in progress(rounds, "iALS"):
        stride = OVERSHOOT if 0 < number < rounds - 1 else 1
        for side in (0, 1):
            moved, fixed = vectors[side], vectors[1 - side]
            squares = _balance(moved, fixed, squares)
            typical = counts[side] @ fixed.square() / counts[side].sum()
            for rows, block in zip(moved.split(step), blocks[side], strict=True):
                block.step(rows, fixed, errors, squares + penalty, typical, confidence - 1, stride)
    return vectors[1].numpy()


def _balance(moved: Tensor, fixed: Tensor, squares: Tensor) -> Tensor:
    """Make both sides' Gram matrices one diagonal, in place. `squares` is `moved`'s, so far."""
    lengths = _floored(squares.double()).sqrt()
    values, turn = torch.linalg.eigh(lengths[:, None] * (fixed.T @ fixed) * lengths)
    shared = _floored(values.clamp(min=0).sqrt())
    scale = lengths[:, None] / shared.sqrt()
    for vectors, by in ((moved, (turn / scale).float()), (fixed, (turn * scale).float())):
        for rows in vectors.split(max(1, NUMBERS_AT_ONCE // len(by))):
            rows.copy_(rows @ by)
    return (values.clamp(min=0) / shared).float()


def _floored(values: Tensor) -> Tensor:
    """A factor that is not in use must not be blown up into noise."""
    return values.clamp(min=1e-3 * float(values.max()) + TINY)


class _Block:
    """Some rows' clicks, from a matrix that holds each click's number."""

    def __init__(self, numbered: sparse.csr_array) -> None:
        parts = (numbered.indptr, row_numbers(numbered), numbered.indices, numbered.data)
        self.starts, self.rows, self.columns, self.numbers = (torch.tensor(p).long() for p in parts)
        self.sizes, blank = self.starts.diff().float(), torch.zeros(numbered.nnz)
        with warnings.catch_warnings(action="ignore"):  # torch calls its sparse tensors a beta
            self.pattern = torch.sparse_csr_tensor(self.starts, self.columns, blank, numbered.shape)

    def step(
        self,
        rows: Tensor,
        fixed: Tensor,
        errors: Tensor,
        unclicked: Tensor,
        typical: Tensor,
        extra: float,
        stride: float,
    ) -> None:
        """Move each row down its weighted ridge regression's loss, and update its clicks' `errors`.

        `unclicked` is each factor's curvature with no clicks, and `typical` its square in a click.
        A click weighs `extra` more than a non-click.
        """
        pulls = errors.index_select(0, self.numbers)
        downhill = embedding_bag(
            self.columns, fixed, self.starts[:-1], mode="sum", per_sample_weights=pulls
        )
        downhill.addcmul_(rows, unclicked, value=-1)
        curvature = torch.addr(unclicked + TINY, self.sizes, typical, alpha=max(extra, 0))
        direction = torch.div(downhill, curvature, out=curvature)
        gains = torch.sparse.sampled_addmm(self.pattern, direction, fixed.T).values()
        at_clicks = torch.segment_reduce(gains.square(), "sum", offsets=self.starts)
        bend = direction.square() @ unclicked + extra * at_clicks
        length = stride * torch.where(
            bend > TINY, torch.linalg.vecdot(downhill, direction) / bend, 0
        )
        rows.addcmul_(direction, length[:, None])
        pulls.addcmul_(gains, length.index_select(0, self.rows), value=-extra)
        errors.index_copy_(0, self.numbers, pulls)


def _merge_singles(clicks: sparse.csr_array) -> sparse.csr_array:
    """Users whose only click is the same get the same vector, so one row can stand for n of them.

    Its click's target is √n, which makes its squared errors and its penalty n times as large.
    """
    singles = np.flatnonzero(np.diff(clicks.indptr) == 1)
    _, first, counts = np.unique(clicks[singles].indices, return_index=True, return_counts=True)
    copies = np.ones(clicks.shape[0], np.float32)
    copies[singles] = 0
    copies[singles[first]] = counts
    kept = clicks[copies > 0]
    kept.data = np.repeat(np.sqrt(copies[copies > 0]), np.diff(kept.indptr))
    return kept
