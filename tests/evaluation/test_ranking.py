import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import rankdata
from sklearn.metrics import ndcg_score, roc_auc_score, top_k_accuracy_score

from stylerec.errors import StyleRecError
from stylerec.evaluation import ranking

seeds = st.integers(0, 10_000)


def random_case(seed, ties):
    rng = np.random.default_rng(seed)
    scores = rng.integers(4, size=(5, 12)) if ties else rng.random((5, 12))
    right = rng.random((5, 12)) < 0.3
    right[:, 0], right[:, 1] = True, False
    return scores, right


def test_by_hand():
    scores = np.array([[9, 5, 4, 3, 2]])  # the first is seen, so the right ones come 2nd and 4th
    ranks = ranking.rank(scores, csr_array([[0, 0, 1, 0, 1]]), seen=csr_array([[1, 0, 0, 0, 0]]))
    assert ranks.rank.tolist() == [2, 4]
    assert ranking.recall(ranks, 3) == [0.5]
    assert ranking.ndcg(ranks, 3) == pytest.approx([0.63093 / 1.63093], abs=1e-5)
    assert ranking.reciprocal_rank(ranks) == [0.5]
    assert ranking.percentile_rank(ranks) == [(75 + 25) / 2]
    assert ranking.pairwise_accuracy(ranks) == [1 / 4]


def test_a_constant_score_earns_the_middle_rank():
    ranks = ranking.rank(np.zeros((1, 99)), csr_array(np.eye(99)[:1]))
    assert ranks.rank == [50] and ranking.recall(ranks, 10) == [0]


@given(seeds, st.integers(1, 15))
def test_ndcg_matches_scikit_learn(seed, k):
    scores, right = random_case(seed, ties=False)
    ours = ranking.ndcg(ranking.rank(scores, csr_array(right)), k)
    assert ours.mean() == pytest.approx(ndcg_score(right, scores, k=k))


@given(seeds, st.integers(1, 11))
def test_recall_of_one_answer_matches_scikit_learn(seed, k):
    scores, _ = random_case(seed, ties=False)
    ours = ranking.recall(ranking.rank(scores, csr_array(np.eye(12)[:5])), k)
    assert ours.mean() == top_k_accuracy_score(range(5), scores, k=k, labels=range(12))


@given(seeds, st.integers(1, 15))
def test_ties_match_scipy_and_scikit_learn(seed, k):
    scores, right = random_case(seed, ties=True)
    ranks = ranking.rank(scores, csr_array(right))
    assert ranks.rank.tolist() == rankdata(-scores, axis=1)[right].tolist()
    assert ranking.pairwise_accuracy(ranks) == pytest.approx(
        list(map(roc_auc_score, right, scores, strict=True))
    )
    assert ((ranking.ndcg(ranks, k) >= 0) & (ranking.ndcg(ranks, k) <= 1)).all()


def test_batches_and_cases_with_no_answer_change_nothing(monkeypatch):
    scores, right = random_case(0, ties=False)
    right[2] = False
    whole = ranking.ndcg(
        ranking.rank(np.delete(scores, 2, 0), csr_array(np.delete(right, 2, 0))), 5
    )
    monkeypatch.setattr(ranking, "SCORES_AT_ONCE", 24)
    assert (
        ranking.ndcg(ranking.rank(lambda rows: scores[rows], csr_array(right)), 5).tolist()
        == whole.tolist()
    )


def test_nan_and_leaks_are_refused():
    right = csr_array([[1, 0]])
    with pytest.raises(StyleRecError, match="NaN"):
        ranking.rank(np.array([[np.nan, 1]]), right)
    with pytest.raises(StyleRecError, match="leaks"):
        ranking.rank(np.array([[2, 1]]), right, seen=right)
