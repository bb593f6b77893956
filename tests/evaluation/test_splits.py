import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylerec.data import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation import periods
from stylerec.evaluation.splits import assign_parts, fixed_parts, hide, split_rows, split_users

seeds = st.integers(0, 10_000)


def as_clicks(dense):
    users, items = (pd.RangeIndex(size).astype(str) for size in dense.shape)
    return Clicks(csr_array(dense.astype("float32")), users, items)


@given(seeds)
def test_a_split_of_users_loses_nothing_and_shares_nothing(seed):
    dense = np.random.default_rng(seed).random((40, 30)) < 0.5
    split = split_users(as_clicks(dense), 0.1, 0.2, hidden=0.2, seed=seed)
    parts = [split.train, split.validation.whole(), split.test.whole()]
    assert [len(part) for part in parts] == [28, 4, 8]
    order = np.concatenate([part.users.astype(int) for part in parts])
    assert sorted(order) == list(range(40))
    assert np.array_equal(np.vstack([part.matrix.toarray() for part in parts]), dense[order])
    assert split.test.hidden.sum(axis=1).tolist() == np.maximum(1, parts[2].sizes // 5).tolist()


def test_every_item_is_as_likely_to_be_hidden():
    counts = hide(as_clicks(np.ones((4000, 4))), share=0, seed=0).hidden.sum(axis=0)
    assert counts.sum() == 4000 and np.abs(counts - 1000).max() < 90


@given(seeds)
def test_a_group_stays_together_whatever_the_order_of_the_rows(seed):
    groups = pd.Series(np.random.default_rng(seed).permutation(np.arange(60) % 20))
    found = set(zip(groups, assign_parts(groups, 0.2, 0.2, seed), strict=True))
    assert found == set(enumerate(assign_parts(pd.RangeIndex(20), 0.2, 0.2, seed)))


def test_a_fixed_test_set_is_kept_and_its_twins_leave_training():
    table = pd.DataFrame({"key": [*range(20), 0, 1, 99], "split": ["train"] * 20 + ["test"] * 3})
    split = split_rows(table, table["key"], 0.2, 0.5, seed=0)
    assert split.test.index.tolist() == [20, 21, 22] and len(split.validation) == 4
    assert sorted([*split.train["key"], *split.validation["key"]]) == list(range(2, 20))
    with pytest.raises(StyleRecError, match="in two parts"):
        fixed_parts(table, "key", pd.Index([0]))


def test_too_little_data_is_refused():
    with pytest.raises(StyleRecError, match="Too little data"):
        assign_parts(pd.RangeIndex(5), 0.1, 0.1, seed=0)


def test_a_period_counts_first_purchases_and_keeps_new_customers_apart():
    rows = "ax1 bx1 ay2 bz2 ax3 az3 by3 cx3 dy1 dy3"  # user, item, month
    table = pd.DataFrame(map(tuple, rows.split()), columns=["user_id", "item_id", "month"])
    table["timestamp"] = pd.to_datetime("2024-0" + table["month"])
    parts = table["month"].map({"1": "train", "2": "validation", "3": "test"})
    found = periods.period(table, pd.Index(list("xyz")), parts, "test")
    assert found.past.matrix.toarray().tolist() == [[1, 1, 0], [1, 0, 1], [0, 1, 0]]
    assert found.returning.hidden.toarray().tolist() == [[0, 0, 1], [0, 1, 0]]
    assert list(found.new.shown.users) == ["c"] and found.new.shown.matrix.nnz == 0


def test_parts_follow_time_and_random_ones_match_their_sizes(boutique):
    table = boutique.shop["interactions"]
    by_time = periods.parts_by_time(table)
    spans = (
        table.groupby(by_time)["timestamp"].agg(["min", "max"]).loc[["train", "validation", "test"]]
    )
    assert spans.stack().is_monotonic_increasing
    assert spans.loc["validation"].dt.month.nunique() == 1
    dealt = periods.parts_at_random(table, 0, like=by_time)
    assert (dealt.groupby([table["user_id"], table["item_id"]]).nunique() == 1).all()
    assert (dealt == "test").mean() == pytest.approx((by_time == "test").mean(), abs=0.04)
