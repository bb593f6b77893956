from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stylerec.data.boutique import simulate
from stylerec.scr import serving
from stylerec.scr.data import prepare_styles
from stylerec.scr.injection import set_dials
from stylerec.scr.restyler import METHODS, Restyler


def test_the_filter_is_lowered_for_a_small_shop_unless_it_is_set():
    shop = simulate(n_users=150).shop
    study = prepare_styles(shop, 0, 0, 0.2, 0)
    n_pairs = len(shop["interactions"].drop_duplicates(["user_id", "item_id"]))
    assert study.users.train.matrix.nnz > 0.35 * n_pairs and "30 users" not in study.about
    assert (
        "with 2 items or more, and the items with 3 users"
        in prepare_styles(shop, 2, 3, 0.2, 0).about
    )


def test_half_of_some_scarce_labels_are_shown(boutique):
    items = boutique.shop["items"]
    items = items.assign(styles=items["styles"].where(items.index < 16, ""))
    study = prepare_styles(
        replace(boutique.shop, tables=boutique.shop.tables | {"items": items}), 2, 1, 0.2, 0
    )
    assert [
        study.labels_of(part).any(axis=1).sum() for part in ("train", "validation", "test")
    ] == [8, 4, 4]


@pytest.mark.parametrize("method", METHODS)
def test_even_a_stranger_gets_more_of_the_style(boutique, study, model, method):
    restyler = Restyler(model, study.styles, method).fit(study.labels_of("train"))
    truth = boutique.shop.styles()
    for users in (["a stranger"], model.clicks.users[:30]):
        found = [truth.loc[restyler.recommend(users, s)["item_id"], s].mean() for s in study.styles]
        assert np.mean(found) > 1.5 * truth.mean(axis=None)


def test_the_final_model_has_learnt_from_held_out_users_and_hidden_labels(boutique, study, model):
    tried = Restyler(replace(model, epochs=1), study.styles, "rerank")
    final = serving.refit_restyler(boutique.shop, study, tried, "")
    assert set(final.model.clicks.users) == set(boutique.user_taste.index)
    assert np.array_equal(final.guesses, boutique.shop.styles().loc[final.model.clicks.items])
    lists = pd.concat(serving.injected(boutique.shop, final))
    assert lists.merge(boutique.shop["interactions"]).empty
    assert lists["item_id"].isin(boutique.shop.on_sale).all()


def test_a_method_that_cannot_steer_does_not_hold_the_others_back():
    lifts = {"broken": [0, -0.1, -0.2], "fair": [0, 1, 2], "good": [0, 4, 8]}
    assert set_dials(3, [0, 1, 2], lifts) == (2, {"broken": 0, "fair": 2, "good": 0.5})
