from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stylerec.chapters import wishes
from stylerec.chapters.results import Results
from stylerec.data.boutique import simulate
from stylerec.scr.wishes import suitability

ROWS = [  # customer, garment, occasion, day, part
    ("a", "x", "work", 0, "train"),
    ("b", "y", "party", 10, "train"),
    ("a", "x", "party", 20, "validation"),  # she has had it before
    ("a", "y", "party", 20, "validation"),
    ("c", "x", "work", 21, "validation"),
    ("c", "z", "party", 22, "validation"),
    ("c", "y", "work", 30, "test"),
]


def test_a_period_by_hand():
    table = pd.DataFrame(ROWS, columns=["user_id", "item_id", "occasion", "day", "part"])
    table["timestamp"] = pd.to_datetime(table["day"], unit="D")
    period = wishes.Wishes.of(table, pd.Index(list("xyz")), table["part"], "validation")
    assert period.counts(half_life=10).tolist() == [[0, 1, 0], [0.5, 0, 0]]
    assert period.cases.hidden.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]
    assert list(period.occasions[period.asked]) == ["party", "work", "party"]
    found = period.judge(lambda histories, asked: np.tile([3.0, 2, 1], (len(asked), 1)))
    assert found["returning customers"] == pytest.approx([1])  # x is hers, so y comes first
    assert found["new customers"] == pytest.approx([(1 + 1 / 2) / 2])


def test_suitability_by_hand():
    found = suitability(np.array([[1.0, 2, 0], [0, 1, 0]]), prior=4)
    assert found == pytest.approx(np.array([[4 / 5, 5 / 7, 3 / 4], [1 / 5, 2 / 7, 1 / 4]]))


@pytest.mark.parametrize("planted", [True, False])
def test_a_wish_helps_only_if_it_means_something(settings_of, planted):
    shop = simulate(n_items=200, n_users=400).shop
    log = shop["interactions"][["user_id", "item_id", "timestamp"]]
    occasion = log["item_id"].map(shop.styles().idxmax(axis=1)).to_numpy()
    occasion = occasion if planted else np.random.default_rng(0).permutation(occasion)
    shop = replace(shop, tables=shop.tables | {"interactions": log.assign(occasion=occasion)})
    wishes.compare(shop, settings_of("4", epochs=1), results := Results())
    gain = results.lift(shop.name, "ours", "plain", "wish-ndcg", "returning customers")
    assert gain.low > 0.5 if planted else gain.value < 0.1
