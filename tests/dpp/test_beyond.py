"""The models beside the low-rank DPP, against brute force and a planted attraction."""

import pickle
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylerec.chapters import dpp
from stylerec.chapters.results import Results
from stylerec.data import Clicks
from stylerec.dpp import full_rank, mixture
from stylerec.dpp.averaged import BayesianMixture
from stylerec.dpp.gradient import Batch
from stylerec.dpp.independent import IndependentMixture
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.dpp.sections import SectionPopularity
from stylerec.errors import StyleRecError
from stylerec.recommenders.baselines import CoOccurrence, Popularity

SUBSETS = np.array(list(product([0, 1], repeat=4)))


def as_clicks(dense):
    users, items = (pd.RangeIndex(size).astype(str) for size in np.shape(dense))
    return Clicks(csr_array(np.float32(dense)), users, items)


def by_brute_force(L):
    weights = [np.linalg.det(L[np.ix_(row > 0, row > 0)]) for row in SUBSETS]
    return weights / np.linalg.det(np.eye(4) + L)


def random_ndpp(rng):
    model, (V, B, C) = NonsymmetricDPP(rank=4, skew_rank=4), rng.normal(size=(3, 4, 4))
    model.traits = torch.tensor(np.hstack([V, B, C]))
    return model, by_brute_force(V @ V.T + B @ C.T - C @ B.T)


def random_mixture(rng):
    model, V, taste = (
        MixtureDPP(rank=4, components=2),
        rng.normal(size=(4, 4)),
        rng.normal(size=(4, 2)),
    )
    model.traits, model.taste, model.shares = map(torch.tensor, (V, taste, np.log([0.6, 1.4])))
    first, second = (V * np.exp(taste[:, [kind]] / 2) for kind in (0, 1))
    return model, 0.3 * by_brute_force(first @ first.T) + 0.7 * by_brute_force(second @ second.T)


@pytest.mark.parametrize("make", [random_ndpp, random_mixture])
@given(seed=st.integers(0, 10_000))
def test_probabilities_and_conditionals_match_brute_force(make, seed):
    model, truth = make(np.random.default_rng(seed))
    ours = np.exp(model.log_likelihood(csr_array(SUBSETS)))
    assert ours == pytest.approx(truth, rel=1e-4) and ours.sum() == pytest.approx(1)
    for number, found in enumerate(model._score(csr_array(SUBSETS[:-1]))):
        weights = truth[number | np.array([8, 4, 2, 1])] * (1 - SUBSETS[number])
        assert found == pytest.approx(weights / weights.sum(), abs=1e-6)


@pytest.mark.parametrize(
    ("model", "attracts"),
    [
        (LowRankDPP(rank=8, steps=200), False),
        (NonsymmetricDPP(rank=8, skew_rank=4, steps=200), True),
        (MixtureDPP(rank=8, components=4, steps=200), True),
        (BayesianMixture(rank=8, components=4, chains=1, n_samples=5, counting=0), True),
        (PoissonFactors(factors=3), True),
        (LogisticFactors(steps=100, batch_size=300), True),
        (AssociationRules(), True),
    ],
)
def test_only_the_symmetric_dpp_misses_a_rare_pair_that_goes_together(model, attracts):
    rng = np.random.default_rng(0)
    chances = np.where(rng.random((1500, 1)) < 0.15, [0.9] * 2 + [0.05] * 6, [0.01] * 2 + [0.4] * 6)
    model.fit(as_clicks(rng.random(chances.shape) < chances))
    assert (model.recommend_from({"cart": ["0"]}, k=1)["item_id"].item() == "1") == attracts


@given(st.integers(0, 10_000))
def test_the_mixtures_gradients_match_autograd_through_every_subset(seed):
    rng = np.random.default_rng(seed)
    weights = [torch.tensor(rng.normal(size=size)) for size in ((4, 5), (4, 3), 3)]

    def mean_log_probability(V, taste, shares):
        kernels = [(W := V * (column[:, None] / 2).exp()) @ W.T for column in taste.T]
        volumes = torch.stack(
            [torch.stack([L[row > 0][:, row > 0].det() for row in SUBSETS]) for L in kernels]
        )
        return (shares.softmax(dim=0) @ (volumes / volumes.sum(dim=1, keepdim=True))).log().mean()

    found = mixture.mean_gradients(*weights, Batch(csr_array(SUBSETS)))
    expected = torch.autograd.grad(
        mean_log_probability(*(w.requires_grad_() for w in weights)), weights
    )
    for ours, truth in zip(found, expected, strict=True):
        assert ours.numpy() == pytest.approx(truth.numpy(), rel=1e-4, abs=1e-7)


def test_the_sampled_mixture_predicts_the_mean_of_its_samples_ratios_of_probabilities():
    before, baskets = map(as_clicks, np.random.default_rng(0).random((2, 60, 4)) < 0.5)
    ours = BayesianMixture(rank=4, components=3, steps=5, n_samples=2, counting=0).fit(before)
    ours.score(before.matrix)  # nothing of this may outlive the next fit
    unused = pickle.dumps(ours.fit(baskets))
    fuller = csr_array(np.eye(4)[1:] + np.eye(4)[0])  # item 0, with each of the others
    each = [mixture.log_probability(*sample, fuller).softmax(dim=0) for sample in ours.samples()]
    found = ours.score(csr_array(np.eye(4)[:1]))[0]
    assert found == pytest.approx([0, *np.mean(each, axis=0)], abs=1e-4)
    assert len(pickle.dumps(ours)) == len(unused)


def test_a_cart_as_large_as_the_rank_is_completed_by_counting():
    baskets = as_clicks([[1, 1, 0, 0, 0]] * 3 + [[0, 1, 1, 0, 0]] + [[0, 0, 0, 1, 1]] * 9)
    ours = BayesianMixture(rank=2, components=2, steps=5, n_samples=1).fit(baskets)
    for model in (ours, CoOccurrence().fit(baskets)):
        assert model.recommend_from({"cart": ["0", "1"]}, k=1)["item_id"].item() == "2"


def test_the_independent_mixture_recovers_planted_types():
    rng, types = np.random.default_rng(0), np.array([[0.8] * 3 + [0.1] * 3, [0.05] * 3 + [0.6] * 3])
    chances = types[rng.integers(2, size=5000)]
    model = IndependentMixture(2).fit(as_clicks(rng.random(chances.shape) < chances))
    found = (model.odds / (1 + model.odds)).T
    assert found[np.argsort(-found[:, 0])] == pytest.approx(types, abs=0.03)
    assert model.score(csr_array([[1.0, 1, 0, 0, 0, 0]]))[0, 2] == pytest.approx(4, rel=0.2)


@given(st.integers(0, 10_000), st.integers(1, 6))
def test_rules_match_brute_force(seed, support):
    baskets = np.random.default_rng(seed).random((30, 6)) < 0.45
    scores = AssociationRules(support).fit(as_clicks(baskets)).score(csr_array(baskets[:5] * 1.0))
    for cart, found in zip(baskets[:5], scores, strict=True):
        expected = baskets.mean(axis=0)
        for side in (s for size in (1, 2) for s in combinations(np.flatnonzero(cart), size)):
            holding = baskets[baskets[:, side].all(axis=1)]
            counts = holding.sum(axis=0)
            expected = np.maximum(expected, (counts >= support) * counts / max(1, len(holding)))
        assert not cart.any() or found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "kind", [LowRankDPP, BayesianDPP, NonsymmetricDPP, MixtureDPP, BayesianMixture]
)
def test_a_basket_beyond_the_rank_is_refused(kind):
    with pytest.raises(StyleRecError, match="Raise the rank to 4"):
        kind(rank=3).fit(as_clicks(SUBSETS))


@pytest.mark.parametrize("steps", [1, 10, 20])
def test_any_number_of_steps_trains(steps):
    assert LowRankDPP(rank=4, steps=steps).fit(as_clicks(SUBSETS)).samples.isfinite().all()


def test_full_rank_refuses_a_large_catalogue_and_low_rank_holds_no_square():
    n = 200_000  # a square of that side would take 160 GB
    pairs = csr_array((np.ones(40, np.float32), (np.arange(40) // 2, np.arange(40) * 9)), (20, n))
    clicks = Clicks(pairs, pd.RangeIndex(20), pd.RangeIndex(n).astype(str))
    with pytest.raises(StyleRecError, match="at most 1,000 items"):
        full_rank.FullRankDPP().fit(clicks)
    small = {"rank": 3, "steps": 2}
    chain = BayesianDPP(burn_in=1, n_samples=1, thinning=1, **small)
    for model in (chain, NonsymmetricDPP(skew_rank=1, **small), MixtureDPP(components=2, **small)):
        assert model.fit(clicks).score(pairs).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_a_sections_own_items_come_before_the_best_sellers():
    rows = [[1, 1, 0, 0, 0]] * 9 + [[0, 0, 1, 1, 0]] * 2 + [[0, 0, 0, 1, 1]]
    model = SectionPopularity().fit(as_clicks(rows))
    assert model.n_sections == 2
    assert model.recommend_from({"cart": ["2"]})["item_id"].tolist() == ["3", "4", "0", "1"]


@given(st.integers(0, 10_000))
def test_a_section_is_all_that_some_chain_of_baskets_reaches(seed):
    rows = np.random.default_rng(seed).random((8, 10)) < 0.15
    rows[0, 0] = True
    reaches = np.linalg.matrix_power(np.eye(10) + 1.0 * rows.T @ rows, 10) > 0
    section = SectionPopularity().fit(as_clicks(rows)).section
    assert np.array_equal(section[:, None] == section, reaches)


def test_weighted_precision_by_hand(boutique, settings_of):
    baskets, results = dpp.prepare(boutique.shop, settings_of("6", rank=2)), Results()
    assert baskets.ranks == [baskets.usable.sizes.max()]
    model = Popularity().fit(baskets.train)
    model.counts += np.linspace(0, 0.5, len(model.counts))  # no ties
    dpp.record(baskets, results, "popularity", [model])
    carts, hidden = (
        baskets.test.shown.matrix.toarray(),
        baskets.test.hidden.toarray().argmax(axis=1),
    )
    hits = [
        h in np.argsort(-model.counts * (1 - c))[:5] for c, h in zip(carts, hidden, strict=True)
    ]
    expected = np.average(hits, weights=1 / np.sqrt(baskets.train.counts[hidden].clip(1)))
    found = results.get("boutique", "popularity", "weighted-precision@5").value
    assert found == pytest.approx(expected) and 0 < found < np.mean(hits)


def test_every_cart_is_completed_with_available_items(boutique, settings_of):
    rows = [("twice", "d001"), ("twice", "d001"), ("strange", "gone")]
    carts = pd.DataFrame(rows, columns=["basket_id", "item_id"])
    shop = replace(boutique.shop, tables=boutique.shop.tables | {"carts": carts})
    baskets = dpp.prepare(shop, settings_of("6"))
    found = dpp.completions(shop, Popularity().fit(baskets.usable))
    assert found["basket_id"].tolist() == ["twice"] * 10 + ["strange"] * 10
    assert shop.column("available")[found["item_id"]].all()
    counts = pd.Series(baskets.usable.counts, shop.item_ids)
    assert found["score"].tolist() == counts[found["item_id"]].tolist()
