import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from stylerec.errors import StyleRecError
from stylerec.personas import metrics, rivals
from stylerec.personas.features import most_alike
from stylerec.personas.head import Examples, Head
from stylerec.personas.ridge import RidgeHead, solve

rng = np.random.default_rng(0)
FEATURES = rng.normal(size=(900, 6)).astype("float32")
TARGETS = softmax(FEATURES @ rng.normal(size=(6, 5)), axis=1)


def recipe(targets):
    train, held = (Examples(FEATURES[None, p], targets[p]) for p in (slice(400), slice(400, 600)))
    return Head(epochs=30, learning_rate=0.01, dropout=0).fit(train, held).predict(FEATURES[600:])


def ridge(targets):
    model = RidgeHead().fit([FEATURES[:400]], targets[:400], [FEATURES[400:600]], targets[400:600])
    return model.predict([FEATURES[600:]])


@pytest.mark.parametrize("fit", [recipe, ridge])
def test_a_planted_rule_is_learnt_and_shuffled_labels_score_at_the_prior(fit):
    shuffled = np.random.default_rng(1).permutation(TARGETS)

    def relative_to_prior(targets):
        floor = metrics.kl(targets[600:], rivals.prior(targets[:400], 300)).mean()
        return metrics.kl(targets[600:], fit(targets)).mean() / floor

    assert relative_to_prior(TARGETS) < 0.15
    assert 0.98 < relative_to_prior(shuffled) < 1.15


@pytest.mark.parametrize("fit", [recipe, ridge])
def test_a_target_that_does_not_sum_to_one_is_refused(fit):
    with pytest.raises(StyleRecError, match="sum to 1"):
        fit(TARGETS * 2)


def test_the_epoch_kept_is_the_first_with_the_best_validation_top2():
    train, held = (Examples(FEATURES[None, p], TARGETS[p]) for p in (slice(50), slice(50, 80)))
    head = Head(epochs=20, learning_rate=0.02).fit(train, held)
    best = head.history["top2"].idxmax()
    assert best < 20 and np.array_equal(
        head.predict(FEATURES), head.at_epoch(best).predict(FEATURES)
    )
    assert not np.array_equal(head.predict(FEATURES), head.at_epoch(20).predict(FEATURES))


def test_the_solver_matches_scikit_learn_on_hard_labels():
    labels, inputs = TARGETS.argmax(axis=1), np.column_stack([FEATURES, np.ones(900)])
    theirs = LogisticRegression(alpha=2 * 0.01 * 900, tol=1e-8).fit(FEATURES, labels)
    ours = softmax(inputs @ solve(inputs, np.eye(5)[labels], penalty=0.01), axis=1)
    assert ours == pytest.approx(theirs.predict_proba(FEATURES), abs=2e-3)


def test_search_finds_a_planted_twin_and_never_the_query():
    twins = np.vstack([FEATURES[:20], FEATURES[:20] + 0.001])
    assert most_alike(twins, np.arange(20), k=1).ravel().tolist() == list(range(20, 40))
