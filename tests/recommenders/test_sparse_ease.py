"""EASE's form for large catalogues, brought down to a size at which it can be checked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge

from stylerec.chapters import baselines, injection, scr
from stylerec.chapters.lists import everyone
from stylerec.data import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import split_users
from stylerec.recommenders import ease
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.recommenders.titled import TitledEASE
from stylerec.saving import load_model, save_model


def shrink(patch, group, consulted, kept):
    sizes = {"DENSE_ITEMS": 0, "GROUP": group, "CONSULTED": consulted, "KEPT": kept}
    for name, size in sizes.items():
        patch.setattr(ease, name, size)


@given(st.integers(0, 1000), st.integers(2, 14), st.integers(1, 5), st.integers(1, 12))
def test_each_column_is_a_ridge_regression_on_its_neighbours(seed, n_items, group, more):
    dense = np.float32(np.random.default_rng(seed).random((12, n_items)) < 0.3)
    with pytest.MonkeyPatch.context() as patch:
        shrink(patch, group, group + more, kept=20)
        found = ease.ease_weights(sparse.csr_array(dense), 2).toarray()
        groups = list(ease.neighbourhoods(sparse.csr_array(dense)))
    assert sorted(np.concatenate([own for own, _ in groups])) == list(range(n_items))
    for own, consulted in groups:
        for item in own:
            others, expected = consulted[consulted != item], np.zeros(n_items)
            ridge = Ridge(2, fit_intercept=False).fit(dense[:, others], dense[:, item])
            expected[others] = ridge.coef_
            np.testing.assert_allclose(found[:, item], expected, atol=1e-5)


def test_sections_that_never_mix_get_the_exact_weights(monkeypatch):
    rng = np.random.default_rng(0)
    sections = [sparse.csr_array(np.float32(rng.random((60, 8)) < 0.5)) for _ in range(5)]
    clicks = sparse.block_diag(sections, "csr")[:, rng.permutation(40)]
    shrink(monkeypatch, group=8, consulted=8, kept=7)
    found = ease.ease_weights(clicks, 5)
    np.testing.assert_allclose(found.toarray(), ease.exact_weights(clicks, 5), atol=1e-5)


def test_it_keeps_most_of_the_exact_forms_lead(boutique, monkeypatch):
    split = split_users(everyone(boutique.shop).filtered(5), 0.1, 0.3, hidden=0.3, seed=0)

    def judge(model):
        return ndcg(rank_hidden(model.fit(split.train).score, split.test), 20).mean()

    floor, exact = judge(Popularity()), judge(EASE())
    shrink(monkeypatch, group=40, consulted=160, kept=100)
    assert judge(model := EASE()) - floor > 0.8 * (exact - floor) > 0
    assert np.bincount(model.weights.indices).max() == 100


def test_trimmed_weights_match_the_dense_ones_and_are_saved(boutique, monkeypatch, tmp_path):
    clicks, titles = everyone(boutique.shop), boutique.shop.column("title").to_dict()
    expected = TitledEASE(30, 3, titles, threshold=0.004).fit(clicks).score(clicks.matrix[:20])
    shrink(monkeypatch, group=150, consulted=400, kept=400)
    save_model(TitledEASE(30, 3, titles, threshold=0.004).fit(clicks), tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert sparse.issparse(model.weights)
    np.testing.assert_allclose(model.score(clicks.matrix[:20]), expected, atol=1e-4)


def test_the_chapters_tune_it(boutique, monkeypatch, settings_of, tmp_path):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", str(tmp_path))
    shrink(monkeypatch, group=100, consulted=200, kept=100)
    choices = baselines.choose(baselines.prepare(boutique.shop, settings_of("1")))
    assert choices["ours"].ndcg >= choices["ease"].ndcg > choices["popularity"].ndcg
    prepared = injection.prepare(boutique.shop, settings_of("4"))
    model = scr.refit_linear(prepared, scr.choose_linear(prepared)[0]["ours"])
    assert sparse.issparse(model.weights)


def test_slim_refuses_a_large_catalogue():
    items = pd.RangeIndex(20_001).astype(str)
    clicks = Clicks(sparse.eye_array(2, len(items), format="csr"), items[:2], items)
    with pytest.raises(StyleRecError, match="at most 20,000 items, not 20,001"):
        CollectiveSLIM([""] * len(items)).fit(clicks)
