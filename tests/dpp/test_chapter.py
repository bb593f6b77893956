"""What chapter 6 chooses on validation, and the baskets that its lesson gets."""

from dataclasses import replace

import numpy as np
import pytest

from stylerec.chapters import basket_lessons, basket_models, dpp
from stylerec.chapters.results import Results


@pytest.mark.parametrize(("rank", "ranks"), [(0, [7, 12, 30, 60]), (3, [7]), (40, [40])])
def test_no_rank_is_below_the_largest_basket(boutique, settings_of, rank, ranks):
    assert dpp.prepare(boutique.shop, settings_of("6", rank=rank)).ranks == ranks


def test_the_choices_never_read_the_test_baskets(boutique, settings_of):
    settings = settings_of("6", steps=40, n_samples=2, n_seeds=1)
    blind = replace(dpp.prepare(boutique.shop, settings), test=None)
    search = basket_models.rank_search(blind)
    for name in ("dpp", "dpp-bayes"):
        (model,) = basket_models.fit_named(blind, name)
        assert basket_models.validation_mpr(blind, model) == search[name].max() > search[name].min()
    (ours,), (counter,) = (
        basket_models.fit_named(blind, name) for name in ("ours", "co-occurrence")
    )
    assert (
        basket_models.validation_mpr(blind, ours)
        >= basket_models.validation_mpr(blind, counter) - 0.01
    )


def test_ours_beats_counting_in_a_small_shop(boutique, settings_of):
    baskets, results = dpp.prepare(boutique.shop, settings_of("6")), Results()
    dpp.compare(baskets, results, ["co-occurrence", "ours"])
    assert results.difference("boutique", "ours", "co-occurrence", "mpr").value > 0


def test_a_companions_model_is_fitted_when_it_is_to_be_exported(boutique, settings_of):
    baskets = dpp.prepare(boutique.shop, settings_of("6", export_model="associative"))
    assert list(dpp.compare(baskets, Results(), ["popularity"])) == ["popularity", "associative"]


def test_a_lesson_is_bounded(boutique, settings_of, monkeypatch):
    for name, limit in {"MOST_ITEMS": 300, "MOST_BASKETS": 1000, "LARGEST": 4}.items():
        monkeypatch.setattr(basket_lessons, name, limit)
    lesson = basket_lessons.bounded(dpp.prepare(boutique.shop, settings_of("6")))
    assert len(lesson.train.items) == 300 and len(lesson.train) <= 1000
    assert set(lesson.train.sizes) == set(lesson.validation.whole().sizes) == {2, 3, 4}
    assert f"takes {len(lesson.train):,} of its" in lesson.note


def test_a_shop_with_few_baskets_learns_on_the_boutique_and_is_told(boutique, settings_of):
    tables = boutique.shop.tables | {"baskets": boutique.shop["baskets"].head(400)}
    mine = dpp.prepare(replace(boutique.shop, name="mine", tables=tables), settings_of("6"))
    lesson = basket_lessons.bounded(mine)
    assert lesson.shop.name == "boutique" and "stands in for mine" in lesson.note


def test_a_chain_that_runs_away_starts_again_with_shorter_steps(boutique, settings_of, monkeypatch):
    monkeypatch.setattr(basket_models, "MAX_ITEMS", 100)
    baskets = dpp.prepare(boutique.shop, settings_of("6", rank=8, steps=100, n_samples=8))
    point = basket_models.fit_at(baskets, "dpp", 8, seed=0)
    found = basket_models.sample_from(point, baskets, step_size=5.0)
    assert found.step_size < 5 and found.samples[-1].norm() < 2 * point.samples[0].norm()


def test_a_large_catalogue_gets_the_costly_models_on_its_commonest_items(
    boutique, settings_of, monkeypatch
):
    monkeypatch.setattr(basket_models, "MAX_ITEMS", 150)
    settings = settings_of("6", steps=60, n_samples=4, export_model="ours")
    baskets, results = dpp.prepare(boutique.shop, settings), Results()
    models = dpp.compare(baskets, results, ["ease", "dpp-full-rank", *basket_models.COSTLY])
    assert set(models) == {"ease", *basket_models.COSTLY}
    head = np.argsort(-baskets.train.counts, kind="stable")[:150]
    carts = baskets.test.shown.matrix[:50]
    counted = baskets.counter.score(carts) * (1 - carts.toarray())
    counted /= counted.sum(axis=1, keepdims=True)
    for name in basket_models.COSTLY:
        found = models[name][0].score(carts)
        np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-4)
        np.testing.assert_allclose(
            np.delete(found, head, 1), np.delete(counted, head, 1), atol=1e-9
        )
        assert not np.allclose(found[:, head], counted[:, head], atol=1e-3)
    exported = dpp.export(baskets, models).model
    assert len(exported.clicks) == len(baskets.usable) and len(exported.model.clicks.items) == 150


def test_the_costly_models_are_left_out_if_the_commonest_items_never_meet(
    boutique, settings_of, monkeypatch
):
    monkeypatch.setattr(basket_models, "MAX_ITEMS", 3)
    baskets = dpp.prepare(boutique.shop, settings_of("6"))
    assert baskets.allows(["dpp", "ease", "ours"]) == ["dpp"]
