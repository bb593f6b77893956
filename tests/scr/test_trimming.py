from copy import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from stylerec.chapters import scr, trimming
from stylerec.chapters.lists import validation_ndcg
from stylerec.data import Clicks
from stylerec.errors import StyleRecError
from stylerec.recommenders.baselines import EASE
from stylerec.recommenders.titled import TitledEASE, discounted, trim
from stylerec.scr.restyler import Restyler

TABLE = pd.DataFrame({"user_id": list("aabbbc"), "item_id": list("xyxyzz")})
CLICKS = Clicks.from_table(TABLE, pd.Index(list("xyz")))


@given(arrays(float, (3, 3), elements=st.floats(-1, 1)), st.floats(0, 0.5), st.floats(0, 0.5))
def test_two_trims_are_one_soft_threshold_of_their_sum(weights, first, second):
    expected = np.sign(weights) * np.maximum(np.abs(weights) - first - second, 0)
    trim(weights, first), trim(weights, second)
    assert weights == pytest.approx(expected, abs=1e-12)


def test_a_discount_by_hand():
    assert discounted(np.ones(3), np.array([2, 16, 0]), 1) == pytest.approx([3, 6 / 16, 6])


def test_with_nothing_turned_on_it_is_ease(prepared):
    ours, ease = (kind(30).fit(prepared.train) for kind in (TitledEASE, EASE))
    assert np.array_equal(ours.score(prepared.train.matrix), ease.score(prepared.train.matrix))


def test_the_search_scores_what_a_fresh_fit_would_and_never_loses_to_ease(prepared, monkeypatch):
    users = prepared.train, prepared.validation
    tuned, found = scr.choose_linear(prepared)
    assert found >= validation_ndcg(tuned["ease"], *users)
    monkeypatch.setattr(trimming, "THRESHOLDS", (0.004, 0.008))
    plain = replace(tuned["ours"], threshold=0.0, discount=0.0)
    point, found = trimming.tune(plain, *users)
    assert found == pytest.approx(validation_ndcg(replace(plain, **point), *users), abs=1e-4)


def test_ours_never_reads_a_styles_name(prepared):
    items = prepared.shop["items"]
    shop = replace(
        prepared.shop, tables={"items": items.assign(text=items["styles"] + " Bohos hem")}
    )
    read = " ".join(scr.choose_linear(replace(prepared, shop=shop))[0]["ours"].titles.values())
    assert "hem" in read and not [style for style in prepared.styles if style in read]


def test_a_profile_is_the_mean_of_her_items_guesses():
    guesses = pd.DataFrame({"boho": [0, 0.5, 1], "edgy": [1, 0, 0]}, list("zyx"))
    profiles = TitledEASE(guesses=guesses).fit(CLICKS).profiles(["a", "c", "nobody"])
    assert profiles.to_dict("list") == {"boho": [0.75, 0, 0], "edgy": [0, 1, 0]}
    with pytest.raises(StyleRecError, match="no styles"):
        TitledEASE().fit(CLICKS).profiles(["a"])


def test_a_product_leaves_an_unliked_item_low_where_a_bonus_lifts_it():
    model = EASE().fit(CLICKS)
    model.weights = np.float32([[0.5, 0.1, 0]] * 3)  # a thriller and two romances
    guesses, orders = np.float32([[0], [1], [1]]), {}
    for method, strength in {"rerank-ease": 3, "ours": 1}.items():
        restyler = Restyler(model, ["romance"], method, strength).fit(guesses, guesses)
        orders[method] = np.argsort(-restyler.score(CLICKS.matrix[[2]], "romance")[0]).tolist()
    assert orders == {"rerank-ease": [1, 2, 0], "ours": [1, 0, 2]}
    for method, needs in {"ours": "guesses", "rerank": "an SCR"}.items():
        with pytest.raises(StyleRecError, match=needs):
            Restyler(model, ["romance"], method).fit(guesses)
