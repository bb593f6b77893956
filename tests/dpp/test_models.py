from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.signal import lfilter
from scipy.sparse import csr_array

from stylerec.chapters.chains import convergence, traces
from stylerec.data import Clicks
from stylerec.dpp import models
from stylerec.dpp.kernel import log_probability
from stylerec.dpp.sghmc import draw_precision
from stylerec.errors import StyleRecError


def as_clicks(dense):
    users, items = (pd.RangeIndex(size).astype(str) for size in np.shape(dense))
    return Clicks(csr_array(np.float32(dense)), users, items)


def test_the_point_estimate_recovers_a_planted_dpp():
    rng = np.random.default_rng(0)
    subsets = np.array([row for row in product([0, 1], repeat=5) if sum(row) <= 3])
    truth = log_probability(torch.tensor(rng.normal(size=(5, 3))), csr_array(subsets)).exp().numpy()
    baskets = as_clicks(rng.choice(subsets, 20_000, p=truth / truth.sum()))
    model = models.LowRankDPP(rank=8, steps=600).fit(baskets)
    assert np.abs(np.exp(model.log_likelihood(csr_array(subsets))) - truth).sum() < 0.05


def sampler_error():
    """Two items and rank 1: the posterior of v₁² can be integrated on a grid."""
    model = models.BayesianDPP(
        rank=1,
        steps=50,
        batch_size=30,
        step_size=0.02,
        friction=0.3,
        burn_in=500,
        n_samples=3000,
        thinning=5,
    )
    drawn = (
        model.fit(as_clicks([[1, 0]] * 20 + [[0, 1]] * 10 + [[0, 0]] * 30)).samples[:, 0, 0].numpy()
        ** 2
    )
    a, b = np.meshgrid(*[np.linspace(0.01, 3, 400) ** 2] * 2)
    prior = (1 + (a + b) / 2) ** -2  # with γ integrated out
    posterior = prior * a**20 * b**10 / (1 + a + b) ** 60
    mean = np.average(a, weights=posterior)
    spread = np.sqrt(np.average((a - mean) ** 2, weights=posterior))
    return max(abs(drawn.mean() / mean - 1), abs(drawn.std() / spread - 1))


def test_sghmc_samples_the_exact_posterior():
    assert sampler_error() < 0.15


def test_that_check_fails_with_the_wrong_noise(monkeypatch):
    monkeypatch.setattr(torch, "randn_like", lambda like: torch.randn(like.shape) / 2**0.5)
    assert sampler_error() > 0.15


def test_that_check_fails_with_a_gradient_scaled_to_the_batch(monkeypatch):
    right = models.mean_gradient
    monkeypatch.setattr(models, "mean_gradient", lambda *inputs: right(*inputs) / 2)
    assert sampler_error() > 0.15


def test_predictions_are_the_mean_over_every_step_of_the_chain():
    baskets = as_clicks(np.random.default_rng(0).random((40, 6)) < [0.5, 0.3, 0.2, 0.1, 0.1, 0])
    carts, settings = csr_array(np.eye(6)[:2]), {"rank": 6, "steps": 50, "burn_in": 50}
    every = models.BayesianDPP(n_samples=600, thinning=1, **settings).fit(baskets)
    truth = np.mean([models.next_item(traits, carts).numpy() for traits in every.samples], axis=0)
    assert every.score(carts) == pytest.approx(truth, abs=1e-5)

    few = models.BayesianDPP(n_samples=4, thinning=150, **settings).fit(baskets)  # the same chain
    plain = np.mean([models.next_item(traits, carts).numpy() for traits in few.samples], axis=0)
    assert np.abs(few.score(carts) - truth).sum() < np.abs(plain - truth).sum()


def test_traces_ignore_a_rotation():
    baskets = as_clicks(np.random.default_rng(0).random((40, 6)) < 0.3)
    chain = models.BayesianDPP(rank=6, steps=20, burn_in=5, n_samples=5).fit(baskets)
    before = traces(chain)
    chain.samples = chain.samples @ torch.linalg.qr(torch.randn(6, 6)).Q
    pd.testing.assert_frame_equal(traces(chain), before, rtol=1e-3)


def test_convergence_on_chains_with_a_known_answer():
    chains = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(4, 5000)))
    found = convergence([pd.DataFrame({"mixed": x, "apart": x + n}) for n, x in enumerate(chains)])
    assert found.loc["mixed", "R-hat"] < 1.01 and found.loc["apart", "R-hat"] > 1.1
    assert found.loc["mixed", "effective samples"] == pytest.approx(20_000 * 0.2 / 1.8, rel=0.2)


def test_a_chain_that_diverges_says_so():
    chain = models.BayesianDPP(rank=3, steps=5, step_size=1e30, burn_in=50, n_samples=1)
    with pytest.raises(StyleRecError, match="diverged"):
        chain.fit(as_clicks(np.eye(3)))


def test_the_gibbs_step_by_hand():
    torch.manual_seed(0)
    draws = [draw_precision(torch.ones(3, 4)) for _ in range(3000)]  # Gamma(2 + 6, rate 1 + 6)
    assert (np.mean(draws), np.var(draws)) == pytest.approx((8 / 7, 8 / 49), rel=0.08)
