from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stylerec.chapters import injection, scr, style_lessons
from stylerec.chapters.steering import strengths_for
from stylerec.chapters.styles import split_styles
from stylerec.data.boutique import simulate
from stylerec.data.shop import PARTS
from stylerec.recommenders.baselines import EASE
from stylerec.scr.restyler import METHODS, ON_EASE


def test_the_filter_is_lowered_for_a_small_shop_unless_it_is_set(settings_of):
    shop = simulate(n_users=150).shop
    prepared = split_styles(shop, settings_of("3"))
    n_pairs = len(shop["interactions"].drop_duplicates(["user_id", "item_id"]))
    assert prepared.train.matrix.nnz > 0.35 * n_pairs and prepared.limits[1] < 30
    assert split_styles(shop, settings_of("3", min_items=2, min_users=3)).limits == (2, 3)


def test_half_of_some_scarce_labels_are_shown(boutique, settings_of):
    items = boutique.shop["items"]
    items = items.assign(styles=items["styles"].where(items.index < 16, ""))
    shop = replace(boutique.shop, tables=boutique.shop.tables | {"items": items})
    prepared = split_styles(shop, settings_of("3", min_items=2, min_users=1))
    assert [prepared.labels_of(part).any(axis=1).sum() for part in PARTS] == [8, 4, 4]


@pytest.mark.parametrize("method", METHODS)
def test_even_a_stranger_gets_more_of_the_style(boutique, prepared, model, method):
    model = EASE().fit(prepared.train) if method in ON_EASE else model
    restyler = injection.fit_restyler(prepared, model, method)
    truth = boutique.shop.styles()
    for users in (["a stranger"], model.clicks.users[:30]):
        found = [
            truth.loc[restyler.recommend(users, s)["item_id"], s].mean() for s in prepared.styles
        ]
        assert np.mean(found) > 1.5 * truth.mean(axis=None)


def test_the_final_model_has_learnt_from_held_out_users_and_hidden_labels(
    boutique, prepared, model
):
    whole = scr.whole_shop(replace(prepared, settings=prepared.settings.but(epochs=1)))
    final = injection.fit_restyler(whole, scr.refit_vae(whole, "scr"), "rerank")
    assert set(final.model.clicks.users) == set(boutique.user_taste.index)
    assert np.array_equal(final.guesses, boutique.shop.styles().loc[final.model.clicks.items])
    lists = pd.concat(injection.injected(boutique.shop, final))
    assert lists.merge(boutique.shop["interactions"]).empty
    assert lists["item_id"].isin(boutique.shop.on_sale).all()


def test_a_lesson_gets_a_part_of_a_large_shop_and_the_boutique_for_one_with_no_styles(
    prepared, monkeypatch
):
    assert style_lessons.styled(prepared)[0] is prepared
    bare = replace(prepared, shop=replace(prepared.shop, name="mine"), labels=prepared.labels[[]])
    lesson, note = style_lessons.styled(bare)
    assert lesson.shop.name == "boutique" and "stands in for mine" in note
    monkeypatch.setattr(style_lessons, "MOST_USERS", 400)
    lesson, note = style_lessons.styled(prepared)
    assert 200 < len(lesson.train) <= 400 and "To stay quick" in note


def test_a_method_that_cannot_steer_does_not_hold_the_others_back():
    lifts = {"broken": [0, -0.1, -0.2], "fair": [0, 1, 2], "good": [0, 4, 8]}
    assert strengths_for(3, [0, 1, 2], lifts) == (2, {"broken": 0, "fair": 2, "good": 0.5})
