import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylerec.data import Clicks
from stylerec.data.clicks import by_row, select_entries, shuffled_places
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


@given(st.integers(0, 1000), st.sampled_from([0, 0.1, 0.7]))
def test_places_and_selections_match_a_dense_matrix(seed, density):
    rng = np.random.default_rng(seed)
    dense = rng.random((6, 9)) * (rng.random((6, 9)) < density)
    matrix = csr_array(dense)
    expected = [place for row in dense for place in row[row > 0].argsort().argsort()]
    assert shuffled_places(matrix, matrix.data).tolist() == expected
    assert np.array_equal(select_entries(matrix, matrix.data > 0.5).toarray(), dense > 0.5)
    assert list(map(list, by_row(matrix))) == [list(np.flatnonzero(row)) for row in dense]
