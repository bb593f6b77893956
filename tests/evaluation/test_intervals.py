import numpy as np
import pandas as pd
import pytest
from scipy import stats

from stylerec.chapters.results import Results
from stylerec.errors import StyleRecError
from stylerec.evaluation.intervals import Estimate, bootstrap, mean, paired_difference, paired_lift
from stylerec.evaluation.verdicts import judge

rng = np.random.default_rng(0)
BASE = rng.exponential(size=300)
BETTER = BASE + rng.normal(0.05, 0.1, size=300)


def test_by_hand():
    # Redraws of (0, 1) have a mean of 0, ½, ½ or 1, so the middle 95% reaches both ends.
    assert mean(np.array([0, 1])) == (0.5, 0, 1)
    assert paired_difference(BASE + 2, BASE) == pytest.approx((2, 2, 2))
    assert paired_lift(BASE * 1.12, BASE) == pytest.approx((0.12, 0.12, 0.12))


def test_against_scipy():
    theirs = stats.bootstrap((BASE,), np.mean, method="percentile", rng=1).confidence_interval
    assert mean(BASE)[1:] == pytest.approx(tuple(theirs), abs=0.008)
    paired = stats.ttest_rel(BETTER, BASE).confidence_interval()
    assert paired_difference(BETTER, BASE)[1:] == pytest.approx(tuple(paired), abs=0.001)


def test_pairing_finds_a_gain_that_overlapping_intervals_hide():
    assert mean(BETTER).low < mean(BASE).high and paired_difference(BETTER, BASE).low > 0


def test_intervals_cover_the_truth_about_95_times_in_100():
    samples = np.random.default_rng(1).normal(size=(300, 60))
    found = [bootstrap(np.mean, sample, resamples=300) for sample in samples]
    assert 0.91 < np.mean([e.low < 0 < e.high for e in found]) < 0.98


def test_centring_keeps_a_count_of_distinct_things_inside_its_interval():
    plain, centred = (
        bootstrap(lambda x: len(set(x)), np.arange(50), centre=c) for c in (False, True)
    )
    assert plain.high < 50 and centred.low < 50 < centred.high


@pytest.mark.parametrize("columns", [([1.0], [2.0]), ([1, 2], [1, 2, 3]), ([1, np.nan], [1, 2])])
def test_unusable_cases_are_refused(columns):
    with pytest.raises(StyleRecError):
        paired_difference(*map(np.array, columns))


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0.05, 0.15, "reproduced"),
        (0.2, 0.3, "reproduced"),
        (0.01, 0.1, "not reproduced"),
        (-0.2, -0.1, "not reproduced"),
        (-0.05, 0.15, "inconclusive"),
    ],
)
def test_verdicts(low, high, verdict):
    assert judge(Estimate((low + high) / 2, low, high), claimed=0.12) == verdict


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [(-0.01, 0, "reproduced"), (-0.03, 0.01, "inconclusive"), (-0.05, -0.03, "not reproduced")],
)
def test_verdicts_on_no_worse(low, high, verdict):
    assert judge(Estimate(low, low, high), claimed=0, tolerance=0.02) == verdict


def test_results_average_seeds_and_save_differences(tmp_path):
    results = Results()
    results.add("shop", "ours", "hit", [[1, 1, 0, 0], [1, 0, 1, 1]])
    results.add("shop", "rival", "hit", [0, 0, 0, 1])
    results.difference("shop", "ours", "rival", "hit")
    results.save(tmp_path)
    saved = pd.read_csv(tmp_path / "metrics.csv", keep_default_na=False)
    assert list(saved) == ["dataset", "model", "setting", "metric", "value", "low", "high"]
    assert saved[["setting", "value"]].to_numpy().tolist() == [
        ["", 0.625],
        ["", 0.25],
        ["minus rival", 0.375],
    ]
