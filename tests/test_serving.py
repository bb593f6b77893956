"""What a shop takes away: who is served, with what, and in what file."""

import csv
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from stylerec.book.sentences import about_large_models
from stylerec.chapters import lists
from stylerec.chapters.exports import write_csv
from stylerec.data import read_folder
from stylerec.data.clicks import Clicks
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.recommenders.top import top_items

HISTORIES = {"007": "a", "7": "ab", "NA": "abc", "all": "abcde", "rare": "e", "lost": "z"}


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "items.csv").write_text("item_id,available\nf,\ne,\nd,no\nc,\nb,\na,")
    rows = [f"{user},{item}" for user, items in HISTORIES.items() for item in items]
    (tmp_path / "interactions.csv").write_text("\n".join(["user_id,item_id", *rows]))
    return read_folder(tmp_path)


def test_everyone_is_served_though_the_model_holds_two_items(shop):
    model = lists.refit(shop, EASE(), lists.everyone(shop).commonest(2))
    assert list(model.clicks.items) == ["b", "a"]
    found = lists.recommendations(shop, model.score, model.clicks.items)
    assert found.groupby("user_id")["item_id"].sum().to_dict() == {
        "007": "becf",
        "7": "ecf",
        "NA": "ef",
        "all": "f",
        "rare": "abcf",
        "lost": "abecf",
    }


def test_a_model_that_would_not_fit_steps_aside():
    grids = {"popularity": [Popularity()], "cslim": [CollectiveSLIM([])]}
    kept, note = lists.that_fit(grids, 40_926), about_large_models(grids, 40_926)
    assert list(kept) == ["popularity"] and "cslim steps aside" in note and "40,926" in note


@given(st.lists(st.text('=+-@1.a,"\n\r\t', min_size=1), min_size=1, max_size=4, unique=True))
def test_no_cell_or_heading_can_run_and_none_is_lost(tmp_path_factory, texts):
    table = pd.DataFrame({texts[0]: texts, "score": -np.ones(len(texts))})
    write_csv([table, table], path := tmp_path_factory.mktemp("csv") / "out.csv")
    with path.open(newline="") as stream:
        cells = [row[0] for row in csv.reader(stream)]
    assert [cell.removeprefix("'") for cell in cells] == [texts[0], *texts, *texts]
    for cell in cells:
        assert cell[0] not in "=@\t\r" and (cell[0] not in "+-" or set(cell[1:]) <= set("1."))


@given(
    st.integers(0, 999), st.integers(1, 400), st.integers(1, 30), st.sampled_from([2, 20, 10**6])
)
def test_the_top_items_are_those_of_a_full_sort(seed, n_items, k, n_values):
    scores = np.random.default_rng(seed).integers(n_values, size=(3, n_items)).astype(float)
    scores[scores == 1] = -np.inf
    assert np.array_equal(top_items(scores, k), np.argsort(-scores, kind="stable")[:, :k])


def test_popular_items_fill_a_list_that_the_model_cannot():
    scores, counts = np.array([[0, 0, 0, 0, 0.5]]), np.array([1, 7, 3, 9, 0])
    assert top_items(scores, 3, counts).tolist() == [[4, 3, 1]]


@given(st.integers(0, 999), st.lists(st.integers(-2, 9), max_size=30))
def test_the_rows_of_few_users_or_of_many_are_those_of_the_dense_matrix(seed, asked):
    dense = np.random.default_rng(seed).integers(2, size=(8, 5)).astype("float32")
    clicks = Clicks(sparse.csr_array(dense), pd.Index([*"01234567"]), pd.Index([*"abcde"]))
    expected = [dense[user].tolist() if 0 <= user < 8 else [0] * 5 for user in asked]
    for users in (pd.Index(asked, dtype=int), pd.Index(asked, dtype=int).astype(str)):
        assert clicks.of(users).matrix.toarray().tolist() == expected


def test_counting_clicks_changes_neither_their_pickle_nor_the_next_count():
    clicks = Clicks(sparse.csr_array(np.tri(3)), pd.Index([*"xyz"]), pd.Index([*"abc"]))
    before = pickle.dumps(clicks)
    clicks.counts[:] = 0
    assert clicks.counts.tolist() == [3, 2, 1] and pickle.dumps(clicks) == before
