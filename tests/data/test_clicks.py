import pandas as pd
import pytest

from stylerec.data import Clicks
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError


def clicks(pairs):
    table = pd.DataFrame(map(tuple, pairs.split()), columns=["user_id", "item_id"])
    return Clicks.from_table(table, pd.Index(list("xyz")))


def test_repeats_count_once_and_unknown_items_not_at_all():
    assert clicks("bz ax ax aq").matrix.toarray().tolist() == [[1, 0, 0], [0, 0, 1]]


def test_the_filter_repeats_until_nothing_changes():
    # z is rare; without z, c is too light.
    kept = clicks("ax ay bx by cx cz").filtered(min_items=2, min_users=2)
    assert (list(kept.users), list(kept.items)) == (["a", "b"], ["x", "y"])
    with pytest.raises(StyleRecError, match="Nothing is left"):
        kept.filtered(min_items=3)


def test_ages_go_with_the_latest_click_of_each_pair():
    days = pd.to_datetime([1, 9, 5, 7], unit="D")
    table = pd.DataFrame({"user_id": list("baaa"), "item_id": list("xyxx"), "timestamp": days})
    timed = TimedClicks.from_table(table, pd.Index(["y", "x"]))
    assert timed.weighted(timed.ages + 1).toarray().tolist() == [[1, 3], [0, 9]]
