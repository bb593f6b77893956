import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax
from scipy.stats import entropy
from sklearn.metrics import top_k_accuracy_score

from stylerec.chapters.pictures import split_pictures
from stylerec.data import Shop
from stylerec.personas import metrics, rivals
from stylerec.personas.head import kl_loss
from stylerec.personas.targets import rating_targets, shares


def test_the_posts_recipe_by_hand():
    ratings = pd.DataFrame({"item_id": list("aaabb"), "x": [8, 7, 1, 1, 1], "y": [3, 3, 8, 1, 1]})
    assert rating_targets(ratings.assign(rater="r")).to_dict("index") == {
        "a": {"x": 0.75, "y": 0.25}
    }


@given(st.integers(0, 10_000))
def test_the_loss_and_the_metrics_match_scipy_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    targets, logits = rng.multinomial(5, [0.25] * 4, size=7) / 5, rng.normal(size=(7, 4))
    expected = entropy(targets, softmax(logits, axis=1), axis=1)
    assert kl_loss(torch.tensor(logits), torch.tensor(targets)).item() == pytest.approx(
        expected.mean()
    )
    assert metrics.kl(targets, log_softmax(logits, axis=1)) == pytest.approx(expected)
    top2 = top_k_accuracy_score(targets.argmax(axis=1), logits, labels=range(4))
    assert metrics.top_k(targets, logits, 2).mean() == top2


def test_a_planted_temperature_is_found_and_calibrates():
    logits = np.random.default_rng(0).normal(0, 4, size=(200, 5))
    targets = softmax(logits / 2.5, axis=1)
    assert metrics.best_temperature(targets, logits) == pytest.approx(2.5, rel=1e-3)
    points = metrics.calibration(targets, metrics.temperature_scaled(logits, 2.5))
    assert points["predicted"].tolist() == pytest.approx(points["people"].tolist())


def test_training_gets_a_few_votes_and_the_test_gets_them_all(settings_of):
    ids = pd.RangeIndex(100).astype(str)
    votes = pd.DataFrame({"item_id": ids, "x": 33, "y": 27})
    shop = Shop("s", {"items": votes[["item_id"]], "votes": votes}, dict.fromkeys(ids))
    split = split_pictures(
        shop, settings_of("2", n_train=30, n_validation=10, n_test=20, n_raters=4)
    )
    assert [len(part) for part in (split.train, split.validation, split.test)] == [30, 10, 20]
    assert len({*split.train.ids, *split.validation.ids, *split.test.ids}) == 60
    assert (split.train.targets * 4 % 1 == 0).all() and (split.test.targets == [0.55, 0.45]).all()


def test_a_panel_is_not_scored_on_its_own_votes():
    votes = np.array([[1, 1]] * 20 + [[1, 0]])  # so a panel of one always differs from the other
    usable, remaining, predicted = rivals.panel(votes, votes, size=1, seed=0)
    assert usable.sum() == 20 and not metrics.top_k(remaining, predicted, 1).any()
    assert np.exp(predicted) == pytest.approx(shares(np.exp(predicted)))
