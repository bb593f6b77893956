import numpy as np
import pandas as pd
import pytest
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_array, csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import ElasticNet, Ridge
from sklearn.metrics.pairwise import cosine_similarity

from stylerec.data import Clicks, Shop
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation import lists
from stylerec.recommenders.baselines import EASE, CoOccurrence, ItemCosine
from stylerec.recommenders.carousels import Carousels, attribute_carousels, without_overlap
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.recommenders.timely import RecentPopularity, SeasonalEASE


def as_clicks(dense):
    users, items = (pd.RangeIndex(size).astype(str) for size in np.shape(dense))
    return Clicks(csr_array(np.float32(dense)), users, items)


def test_co_occurrence_by_hand():
    model = CoOccurrence().fit(as_clicks([[1, 1, 0], [1, 0, 1], [1, 0, 1], [0, 1, 1]]))
    assert model.score(csr_array([[1, 1, 0]]))[0, 2] == pytest.approx(2 / 3 + 1 / 2, abs=1e-5)


def test_cslim_is_an_elastic_net_on_clicks_stacked_with_words():
    rng = np.random.default_rng(0)
    dense = rng.random((50, 6)) < 0.4
    texts = [" ".join(rng.choice(["red", "hat", "wool", "silk"], 3)) for _ in range(6)]
    stacked = np.vstack([dense, 9**0.5 * TfidfVectorizer().fit_transform(texts).toarray().T])
    peer = ElasticNet(
        6 / len(stacked), l1_ratio=4 / 6, positive=True, fit_intercept=False, tol=1e-9
    )
    expected = peer.fit(np.delete(stacked, 2, axis=1), stacked[:, 2]).coef_
    model = CollectiveSLIM(texts, text_weight=9, ridge=2, lasso=4).fit(as_clicks(dense))
    assert model.weights.toarray()[:, 2] == pytest.approx(np.insert(expected, 2, 0), abs=1e-4)
    assert 0 < np.count_nonzero(expected) < 5


def test_diversity_by_hand():
    vectors = np.array([[1.0, 0], [2, 0], [0, 3]])  # the three cosines are 1, 0 and 0
    found = lists.diversity(csr_array(np.array([[1, 1, 1], [1, 1, 0]])), vectors)
    assert found == pytest.approx([2 / 3, 0])


def test_ease_is_a_ridge_regression_on_the_other_items():
    dense = np.random.default_rng(0).random((50, 6)) < 0.4
    others = np.delete(dense, 2, axis=1).astype(float)
    expected = Ridge(alpha=3, fit_intercept=False).fit(others, dense[:, 2]).coef_
    assert EASE(3).fit(as_clicks(dense)).weights[:, 2] == pytest.approx(
        np.insert(expected, 2, 0), abs=1e-5
    )


def test_ease_is_the_same_in_blocks(monkeypatch):
    dense = np.random.default_rng(0).random((400, 300)) < 0.1
    inverse = np.linalg.inv(dense.T @ dense.astype(float) + 3 * np.eye(300))
    monkeypatch.setattr("stylerec.evaluation.ranking.SCORES_AT_ONCE", 1)
    expected = np.eye(300) - inverse / inverse.diagonal()
    assert np.allclose(EASE(3).fit(as_clicks(dense)).weights, expected, atol=1e-4)


def test_item_cosine_matches_scikit_learn():
    dense = np.random.default_rng(0).random((50, 6)) < 0.4
    expected = cosine_similarity(dense.T) - np.eye(6)
    assert ItemCosine().fit(as_clicks(dense)).similar.toarray() == pytest.approx(expected, abs=1e-6)
    nearest = ItemCosine(neighbours=1).fit(as_clicks(dense)).similar
    assert nearest.indices.tolist() == expected.argmax(axis=1).tolist()


@pytest.mark.parametrize("factors", [2, 8])  # fewer than her items, and more
def test_ials_folds_a_history_in_by_weighted_ridge_regression(factors):
    dense = np.random.default_rng(0).random((50, 9)) < 0.4
    model = IALS(factors, penalty=2, confidence=4).fit(as_clicks(dense))
    ridge = Ridge(alpha=2, fit_intercept=False).fit(model.item_factors, dense[0], 1 + 3 * dense[0])
    assert model.score(model.clicks.matrix[:1])[0] == pytest.approx(
        ridge.predict(model.item_factors), abs=1e-4
    )


def ials_loss(dense, vectors, penalty, confidence):
    """With each user's best vector, by plain weighted ridge regression."""
    total = penalty * np.square(vectors).sum()
    for row in np.float64(dense):
        weights = 1 + (confidence - 1) * row
        ridge = Ridge(penalty, fit_intercept=False).fit(vectors, row, weights)
        total += weights @ (row - ridge.predict(vectors)) ** 2 + penalty * ridge.coef_ @ ridge.coef_
    return total


@pytest.mark.parametrize("numbers_at_once", [1_000_000, 30])
@pytest.mark.parametrize("factors, confidence", [(4, 0.5), (4, 1), (4, 4), (4, 100), (40, 4)])
def test_ials_reaches_the_loss_of_the_implicit_library(
    monkeypatch, numbers_at_once, factors, confidence
):
    monkeypatch.setattr("stylerec.recommenders.als.NUMBERS_AT_ONCE", numbers_at_once)
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(60, 4)) @ rng.normal(size=(4, 25)) + rng.normal(size=(60, 25)) > 1
    dense[7], dense[:, 3] = False, False  # a user and an item with no clicks
    penalty = 2 * max(1, confidence / 4)
    peer = AlternatingLeastSquares(factors, penalty, confidence, random_state=5, num_threads=1)
    peer.fit(csr_matrix(np.float32(dense)), show_progress=False)
    found = IALS(factors, penalty, confidence, seed=5).fit(as_clicks(dense)).item_factors
    ours, theirs, blank = (
        ials_loss(dense, vectors, penalty, confidence)
        for vectors in (found, peer.item_factors, 0 * found)
    )
    assert ours < 1.01 * theirs < 0.9 * blank


def test_ials_counts_every_user_who_has_one_click(monkeypatch):
    monkeypatch.setattr("stylerec.recommenders.als.ROUNDS", 150)
    singles = np.repeat(np.eye(6), [30, 1, 0, 12, 2, 5], axis=0)
    dense = np.vstack([singles, np.random.default_rng(0).random((20, 6)) < 0.5])
    peer = AlternatingLeastSquares(2, 2, 4, iterations=150, random_state=0, num_threads=1)
    peer.fit(csr_matrix(np.float32(dense)), show_progress=False)
    found, theirs = IALS(2, 2, 4).fit(as_clicks(dense)).item_factors, peer.item_factors
    assert found @ found.T == pytest.approx(theirs @ theirs.T, abs=0.01)  # any rotation will do


@pytest.mark.parametrize("settings", [{"factors": 0}, {"penalty": np.nan}, {"confidence": -1}])
def test_ials_refuses_impossible_settings(settings):
    with pytest.raises(StyleRecError, match="needs 1 factor"):
        IALS(**settings).fit(as_clicks(np.eye(3)))


@pytest.mark.parametrize("penalty", [0, 1e-6])
def test_ials_with_next_to_no_penalty_gives_finite_scores_or_says_why_not(penalty):
    refused = 0
    for seed in range(20):
        clicks = as_clicks(np.eye(2) + (np.random.default_rng(seed).random((2, 2)) < 0.5) > 0)
        try:
            assert np.isfinite(IALS(64, penalty, seed=seed).fit(clicks).score(clicks.matrix)).all()
        except StyleRecError as error:
            assert "Raise its penalty" in str(error)
            refused += 1
    assert refused < 20


def test_carousels_by_hand():
    # With one imaginary click each, the items have 3, 1 and 4. Item 1 is in both carousels.
    members = np.array([[1.0, 0], [1, 1], [0, 1]])
    model = Carousels(members, prior_clicks=9).fit(as_clicks([[1, 0, 1], [1, 0, 1], [0, 0, 1]]))
    likes = np.array([1 + 4, 0 + 5]) / 10
    expected = likes @ np.array([[3 / 4, 1 / 4, 0], [0, 1 / 5, 4 / 5]])
    assert model.score(csr_array([[1, 0, 0]]))[0] == pytest.approx(expected)


def test_attribute_carousels_cover_every_item():
    titles = ["Red mug", "red bag", "RED mug of 2", "Lamp"]
    shop = Shop("s", {"items": pd.DataFrame({"item_id": list("abcd"), "title": titles})})
    members = attribute_carousels(shop.column("title"), count=2)
    assert members.sum().to_dict() == {"red": 3, "mug": 2, "(everything else)": 1}
    assert without_overlap(members).idxmax(axis=1).tolist() == [
        "mug",
        "red",
        "mug",
        "(everything else)",
    ]


def test_time_aware_models_follow_a_planted_season():
    # Everyone buys bread. Fans sold more in all, but scarves are selling now.
    rows = [(f"s{n}", item, 0) for n in range(30) for item in ("bread", "fan")]
    rows += [(f"w{n}", item, 100) for n in range(10) for item in ("bread", "scarf")]
    table = pd.DataFrame(rows, columns=["user_id", "item_id", "day"])
    table["timestamp"] = pd.to_datetime(table["day"], unit="D")
    clicks = TimedClicks.from_table(table, pd.Index(["bread", "fan", "scarf"]))

    def first(model):
        return model.fit(clicks).recommend_from({"her": ["bread"]}, 1)["item_id"].item()

    assert [first(m) for m in (EASE(), RecentPopularity(), SeasonalEASE())] == [
        "fan",
        "scarf",
        "scarf",
    ]


def test_list_measures_by_hand():
    shown = csr_array([[1, 1] + [0] * 8, [1, 0, 1] + [0] * 7])
    assert lists.coverage([shown]).value == 0.3
    assert lists.popularity_bias(shown, counts=np.array([1, 9] + [2] * 8)).tolist() == [0.5, 0]
