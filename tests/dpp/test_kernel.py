from itertools import product
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylerec.dpp import gradient, kernel
from stylerec.errors import StyleRecError

SUBSETS = np.array([row for row in product([0, 1], repeat=5) if sum(row) <= 3])
traits = st.integers(0, 10_000).map(
    lambda s: torch.tensor(np.random.default_rng(s).normal(size=(5, 3)))
)


def brute_force(V, row):
    L, chosen = (V @ V.T).numpy(), np.flatnonzero(row)
    return np.linalg.det(L[np.ix_(chosen, chosen)]) / np.linalg.det(L + np.eye(len(L)))


@given(traits)
def test_probabilities_match_the_full_kernel_and_sum_to_one(V):
    ours = kernel.log_probability(V, csr_array(SUBSETS)).exp().numpy()
    assert ours == pytest.approx([brute_force(V, row) for row in SUBSETS])
    assert ours.sum() == pytest.approx(1)


@pytest.mark.parametrize(("table_items", "many"), [(0, 1), (5, 1), (5, 100)])
@given(traits)
def test_each_way_to_the_gradient_matches_autograd(table_items, many, V):
    baskets = csr_array(SUBSETS)
    expected = torch.func.grad(lambda V: kernel.log_probability(V, baskets).mean())(V)
    with patch.multiple(gradient, TABLE_ITEMS=table_items, MANY=many):
        found = gradient.mean_gradient(V, gradient.Batch(baskets))
    assert found.numpy() == pytest.approx(expected.numpy(), rel=1e-5)


@given(traits)
def test_the_next_item_matches_brute_force(V):
    carts = SUBSETS[SUBSETS.sum(axis=1) <= 2]
    for cart, ours in zip(carts, kernel.next_item(V, csr_array(carts)), strict=True):
        weights = np.array([brute_force(V, cart + extra) for extra in np.eye(5)]) * (1 - cart)
        assert ours.numpy() == pytest.approx(weights / weights.sum(), abs=1e-9)


def test_a_basket_beyond_the_rank_is_refused_and_such_a_cart_ties():
    V, big = torch.rand(6, 3).double(), csr_array([[1, 1, 1, 1, 0, 0]])
    with pytest.raises(StyleRecError, match="Raise the rank to 4"):
        kernel.log_probability(V, big)
    assert kernel.next_item(V, big).tolist() == [[0, 0, 0, 0, 0.5, 0.5]]
