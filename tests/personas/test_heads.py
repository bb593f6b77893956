import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from stylerec.errors import StyleRecError
from stylerec.personas import metrics, rivals
from stylerec.personas.features import Features, most_alike
from stylerec.personas.head import Head
from stylerec.personas.ridge import RidgeHead, solve
from stylerec.saving import load_model, save_model

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(900, 6)).astype("float32")
TARGETS = softmax(FEATURES @ rng.normal(size=(6, 5)), axis=1)


HEADS = {"recipe": lambda: Head(epochs=30, learning_rate=0.01, dropout=0), "ridge": RidgeHead}


def features(rows, targets=TARGETS):
    return Features([[FEATURES[rows]]], targets[rows])


@pytest.fixture(params=HEADS)
def fit(request):
    """What every persona head promises is tested through this. A new one needs a line in HEADS."""
    parts = slice(400), slice(400, 600)
    return lambda targets: HEADS[request.param]().fit(*(features(p, targets) for p in parts))


def test_a_planted_rule_is_learnt_and_shuffled_labels_score_at_the_prior(fit):
    shuffled = np.random.default_rng(1).permutation(TARGETS)

    def relative_to_prior(targets):
        floor = metrics.kl(targets[600:], rivals.mean_target(targets[:400], 300)).mean()
        return metrics.kl(targets[600:], fit(targets).predict([FEATURES[600:]])).mean() / floor

    assert relative_to_prior(TARGETS) < 0.15
    assert 0.98 < relative_to_prior(shuffled) < 1.15


def test_a_target_that_does_not_sum_to_one_is_refused(fit):
    with pytest.raises(StyleRecError, match="sum to 1"):
        fit(TARGETS * 2)


def test_predictions_are_distributions_whatever_the_batch_and_survive_saving(fit, tmp_path):
    save_model(head := fit(TARGETS), tmp_path)
    together = head.predict([FEATURES])
    assert np.exp(together).sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert head.predict([FEATURES[7:8]]) == pytest.approx(together[7:8], abs=1e-4)
    for same in (load_model(tmp_path), fit(TARGETS)):
        assert same.predict([FEATURES]) == pytest.approx(together, abs=1e-6)


def test_a_refit_learns_the_new_pictures_and_leaves_the_head_alone(fit):
    head, mirrored = fit(TARGETS), TARGETS[:, ::-1].copy()
    before = head.predict([FEATURES])
    after = head.refit(features(slice(None), mirrored)).predict([FEATURES])
    assert metrics.kl(mirrored, after).mean() < 0.2 * metrics.kl(mirrored, before).mean()
    assert np.array_equal(head.predict([FEATURES]), before)


def test_the_epoch_kept_is_the_first_with_the_best_validation_top2():
    head = Head(epochs=20, learning_rate=0.02).fit(features(slice(50)), features(slice(50, 80)))
    best, kept = head.history["top2"].idxmax(), head.predict([FEATURES])
    assert best < 20 and np.array_equal(kept, head.at_epoch(best).predict([FEATURES]))
    assert not np.array_equal(kept, head.at_epoch(20).predict([FEATURES]))


def test_the_solver_matches_scikit_learn_on_hard_labels():
    labels, inputs = TARGETS.argmax(axis=1), np.column_stack([FEATURES, np.ones(900)])
    theirs = LogisticRegression(alpha=2 * 0.01 * 900, tol=1e-8).fit(FEATURES, labels)
    ours = softmax(inputs @ solve(inputs, np.eye(5)[labels], penalty=0.01), axis=1)
    assert ours == pytest.approx(theirs.predict_proba(FEATURES), abs=2e-3)


def test_search_finds_a_planted_twin_and_never_the_query():
    twins = np.vstack([FEATURES[:20], FEATURES[:20] + 0.001])
    assert most_alike(twins, np.arange(20), k=1).ravel().tolist() == list(range(20, 40))
