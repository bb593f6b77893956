from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from stylerec.chapters import steering
from stylerec.chapters.steering import Outcome
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.lists import coverage_gap
from stylerec.evaluation.splits import HeldOut
from stylerec.scr import feedback
from stylerec.scr.steering import Steered, guess_styles

STYLES, OWN = ["boho", "edgy", "glam"], np.array([0.9, 0.1, 0.4])


@pytest.fixture(scope="module")
def steered(model, inputs):
    return Steered(model, guess_styles(*inputs), epochs=2).fit()


def test_blends_and_quizzes_by_hand():
    assert feedback.blend(OWN, feedback.one_hot(STYLES, "edgy"), 0.5) == pytest.approx(
        [0.45, 0.55, 0.2]
    )
    assert feedback.from_quiz(OWN, STYLES, {"edgy": 5, "boho": 2}).tolist() == [0.25, 1, 0.4]
    assert feedback.from_quiz(OWN, STYLES, {}).tolist() == OWN.tolist() == [0.9, 0.1, 0.4]
    for answers, message in [({"edgey": 3}, "Did you mean edgy"), ({"edgy": 6}, "1 to 5")]:
        with pytest.raises(StyleRecError, match=message):
            feedback.from_quiz(OWN, STYLES, answers)


def test_ratings_and_recency_choose_the_right_items():
    table = pd.DataFrame({"user_id": ["a"] * 7 + ["b"], "item_id": list("3012456" + "0")})
    table = table.assign(timestamp=pd.date_range("2024-01-01", periods=8), rating=[5, 5] + [3] * 6)
    users = TimedClicks.from_table(table, pd.Index(list("01234567")))
    items_read = SimpleNamespace(profiles=lambda chosen: chosen.toarray())
    hidden = pd.DataFrame({"user_id": ["a", "b"], "item_id": "7", "rating": 5})  # in no history
    loved = feedback.from_ratings(items_read, users, pd.concat([table, hidden]))
    assert [np.flatnonzero(row).tolist() for row in loved] == [[0, 3], [0]]
    assert np.flatnonzero(feedback.from_recent(items_read, users)[0]).tolist() == [1, 2, 4, 5, 6]


def test_an_outcome_by_hand():
    labels = np.array([[1, 0], [0, 1], [1, 0], [0, 1]])
    users = HeldOut(None, csr_array(np.array([[0, 1, 1, 0], [0, 0, 0, 1]])))
    lists = [csr_array(np.float32([[2, 0, 1, 0], [1, 2, 0, 0]]))] * 2
    found = Outcome.of([lists], users, labels)
    assert found.presence.tolist() == [[1, 0], [0.5, 0.5]]
    assert found.ndcg[:, 0] == pytest.approx([1 / (1 + 1 / np.log2(3)), 0])
    assert np.array_equal(found.style_ndcg, [[1, 0], [np.nan, 0]], equal_nan=True)
    assert found.style_ndcg_by_user().tolist() == [0.5, 0]
    other = [csr_array(np.float32([[1, 2, 0, 0], [0, 0, 1, 2]]))] * 2
    assert steering.overlap(lists, other).tolist() == [[0.5, 0.5], [0, 0]]


def test_a_gap_in_coverage_by_hand():
    alike, varied = csr_array([[1, 0, 0, 0]] * 3), csr_array(np.eye(4)[:3])
    assert coverage_gap([alike], [varied]).value == -0.5
    assert coverage_gap([varied], [varied]) == (0, 0, 0)


def test_strengths_are_set_to_a_lift_that_every_method_reaches():
    lifts = {"peaks": [0, 1, 3, 2], "climbs": [0, 2, 4, 6]}
    assert steering.strengths_for(2, range(4), lifts) == (2, {"peaks": 1.5, "climbs": 1})
    assert steering.strengths_for(5, range(4), lifts) == (3, {"peaks": 2, "climbs": 1.5})


def test_guesses_keep_known_labels_and_find_hidden_ones(prepared, inputs, steered):
    known, hidden = inputs[2].any(axis=1), prepared.item_parts == "test"
    assert np.array_equal(steered.guesses[known], inputs[2][known])
    assert roc_auc_score(prepared.labels[hidden], steered.guesses[hidden]) > 0.9


def test_no_wish_changes_nothing_and_training_leaves_the_model_alone(prepared, model, steered):
    histories = prepared.test.shown.matrix
    before = model.score(histories)
    Steered(model, steered.guesses, epochs=1).fit()
    assert np.array_equal(steered.inject(histories, np.zeros(8)), before)
    requests = np.eye(8)[[0] * histories.shape[0]] * (np.arange(histories.shape[0]) > 0)[:, None]
    changed = ~np.isclose(steered.inject(histories, requests), before, atol=1e-4).all(axis=1)
    assert not changed[0] and changed[1:].all()


def test_more_strength_raises_true_presence(prepared, model, steered, monkeypatch):
    monkeypatch.setattr("stylerec.evaluation.ranking.SCORES_AT_ONCE", 10_000)  # several batches
    users, truth = prepared.test, prepared.labels.to_numpy()
    for method, least in ((model, 1), (steered, 3)):
        settings = steering.steer(
            model.score, lambda h, _, asked, m=method: m.inject(h, asked), users, 8, [0, 0.5, 1]
        )
        plain, half, full = (Outcome.of([s], users, truth).presence.mean() for s in settings)
        assert plain < half < full and full > least * plain
        assert not any(places.multiply(users.shown.matrix).nnz for places in settings[-1])
