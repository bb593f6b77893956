"""What counts as a like, and how a log is cut by time."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylerec.chapters import lists
from stylerec.data import Clicks, read_folder
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.periods import parts_by_time
from stylerec.recommenders.baselines import EASE, ItemCosine, Popularity
from stylerec.recommenders.timely import RecentPopularity
from stylerec.saving import load_model, save_model


def shop_of(folder, rows, columns):
    log = pd.DataFrame(rows, columns=["user_id", "item_id", *columns])
    log.to_csv(folder / "interactions.csv", index=False)
    log[["item_id"]].drop_duplicates().to_csv(folder / "items.csv", index=False)
    return read_folder(folder)


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [("event", "purchase", "refund"), ("rating", 5, 1), ("quantity", 1, -1)],
)
def test_a_customer_gets_more_of_what_she_kept(tmp_path, column, good, bad):
    rows = [
        (f"{kind}-fan{u}", f"{kind}{n}", good) for kind in "ab" for u in range(5) for n in range(12)
    ]
    rows += [("her", f"a{n}", good) for n in range(2)] + [("her", f"b{n}", bad) for n in range(8)]
    shop = shop_of(tmp_path, rows, [column])
    save_model(lists.refit(shop, ItemCosine(), lists.everyone(shop)), tmp_path / "model")
    model = load_model(tmp_path / "model")
    exported = lists.recommendations(shop, model.score, shop.item_ids).query("user_id == 'her'")
    for found in (exported, model.recommend(["her"])):
        assert found["item_id"].str[0].tolist() == ["a"] * 10 + ["b"] * 4
        assert set(found["item_id"][-4:]) == {"b8", "b9", "b10", "b11"}


EVENTS = st.sampled_from(["view", "purchase", "refund", "impression"])


@given(
    st.lists(st.tuples(st.sampled_from("uv"), st.sampled_from("ab"), EVENTS), max_size=12),
    st.randoms(),
)
def test_an_undoing_cancels_what_came_before_it(tmp_path_factory, log, random):
    liked, undone = {("w", "a")}, set()
    for user, item, event in log:
        if event == "refund":
            liked.discard((user, item)), undone.add((user, item))
        elif event == "purchase" or (event == "view" and (user, item) not in undone):
            liked.add((user, item)), undone.discard((user, item))
    rows = [(*row, f"2024-03-{n + 1:02}") for n, row in enumerate([*log, ("w", "a", "view")])]
    random.shuffle(rows)
    shop = shop_of(tmp_path_factory.mktemp("a"), rows, ["event", "timestamp"])
    assert set(map(tuple, shop["interactions"][["user_id", "item_id"]].to_numpy())) == liked
    assert set(map(tuple, shop.disliked.to_numpy())) == undone


def log_of(*periods):
    """Each period is its first day, its last, and its number of rows."""
    times = pd.concat(pd.Series(pd.date_range(*period)).dt.normalize() for period in periods)
    rng = np.random.default_rng(0)
    ids = {name: rng.integers(60, size=len(times)).astype(str) for name in ("user_id", "item_id")}
    return pd.DataFrame({**ids, "timestamp": times.to_numpy()})


@pytest.mark.parametrize(
    "periods",
    [
        [("2024-01-01", "2024-03-30", 600), ("2024-03-31", "2024-03-31", 400)],
        [("2024-01-01", "2024-07-31", 800), ("2024-09-01", "2024-09-30", 200)],
        [(f"2024-0{month}", f"2024-0{month}", 300) for month in (1, 2, 3)],
        [
            ("2024-01", "2024-10-31", 200),
            ("2024-11", "2024-11-30", 300),
            ("2024-12", "2024-12-31", 4000),
        ],
        [("2024-01-01", "2024-01-01", 500)],
    ],
    ids=["a busy last day", "a closed August", "by month", "growing", "one day"],
)
def test_an_uneven_log_is_still_cut_in_order_and_in_fair_shares(periods):
    log = log_of(*periods)
    parts = log.groupby(parts_by_time(log))["timestamp"]
    shares = parts.size() / len(log)
    assert shares["train"] > 0.55 and shares[["validation", "test"]].between(0.08, 0.25).all()
    assert parts.max()["train"] <= parts.min()["validation"]
    assert parts.max()["validation"] <= parts.min()["test"]


def test_an_even_year_is_cut_at_the_start_of_a_month():
    log = log_of(("2024-01-01", "2024-12-31", 1000))
    starts = log.groupby(parts_by_time(log))["timestamp"].min().astype(str).to_dict()
    assert starts == {"train": "2024-01-01", "validation": "2024-10-01", "test": "2024-11-01"}


@pytest.mark.parametrize("n_rows", [100, 3000])
def test_one_late_row_does_not_make_the_others_old(tmp_path, n_rows):
    log, items = log_of(("2024-01-01", "2024-06-30", n_rows)), pd.Index(np.arange(60).astype(str))
    strayed = pd.concat(
        [log, pd.DataFrame([("new", "0", pd.Timestamp("2024-12-01"))], columns=log.columns)]
    )
    before, after = (
        RecentPopularity().fit(TimedClicks.from_table(t, items)) for t in (log, strayed)
    )
    assert (after.counts - before.counts).tolist() == [1] + [0] * 59
    with pytest.raises(
        StyleRecError, match=f"row {n_rows + 2}, column timestamp: '2026-03-01' is too late"
    ):
        shop_of(tmp_path, [*log.to_numpy(), ("u", "0", pd.Timestamp("2026-03-01"))], ["timestamp"])


def test_a_missing_time_stops_only_the_split_by_time(tmp_path):
    shop = shop_of(tmp_path, [("u", "a", "2024-03-01"), ("u", "b", "")], ["timestamp"])
    with pytest.raises(
        StyleRecError, match=r"(?s)row 3, column timestamp.*skip_empty: \[timestamp"
    ):
        parts_by_time(shop["interactions"])


@pytest.mark.parametrize("model", [Popularity(), EASE()])
@pytest.mark.parametrize("stored", [int, float, str])
@pytest.mark.parametrize("asked", [int, str])
def test_ids_from_python_match_whatever_their_type(model, stored, asked):
    table = pd.DataFrame({"user_id": [1, 1, 2, 2, 3], "item_id": [10, 11, 10, 12, 10]})
    model.fit(Clicks.from_table(table.astype(stored), pd.Index([10, 11, 12])))
    assert model.recommend([asked(1)])["item_id"].tolist() == [12]
    assert model.recommend_from({"cart": [asked(10)]}, among=[asked(11)])["item_id"].tolist() == [
        11
    ]
