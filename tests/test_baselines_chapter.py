"""Chapter 1's search, its seasons, and the model of occasions."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stylerec.chapters import baselines, occasions, tuning
from stylerec.data import Clicks
from stylerec.data.timed import TimedClicks
from stylerec.evaluation.periods import period
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.timely import Season, Seasonal
from stylerec.recommenders.titled import TitledEASE

DAYS, PENALTIES = (st.sampled_from(tuning.LADDERS[name]) for name in ("days", "penalty"))


@given(DAYS, PENALTIES, DAYS, PENALTIES)
def test_the_search_finds_a_planted_peak_from_anywhere(best_days, best_penalty, days, penalty):
    def value(days, penalty):
        return 20 - abs(np.log(days / best_days)) - abs(np.log(penalty / best_penalty))

    found = tuning.climb(value, {"days": days, "penalty": penalty})
    assert found == ({"days": best_days, "penalty": best_penalty}, 20)


def test_more_factors_must_be_worth_their_time():
    gains = {16: 1, 32: 1.1, 64: 1.11, 128: 1.12}
    found, _ = tuning.climb(lambda factors: gains.get(factors, 0), {"factors": 16})
    assert found == {"factors": 32}


def test_a_setting_at_the_end_of_its_ladder_is_reported():
    point = {"penalty": 30_000, "half_life": 0, "factors": 64}
    assert tuning.Choice(EASE(), point, 0).at_an_end == ["penalty"]


def test_no_model_loses_on_validation_to_one_that_it_contains(boutique, settings_of):
    prepared = baselines.prepare(boutique.shop, settings_of("01"))
    choices, validation = baselines.choose(prepared), prepared.validation
    for name in ("item-cosine", "carousels", "ials", "ease"):
        assert choices[f"seasonal-{name}"].ndcg >= choices[name].ndcg
    assert choices["ours"].ndcg >= max(choices[f"seasonal-{n}"].ndcg for n in tuning.BLENDED)
    # The model that is handed on is the one that the search scored.
    models = baselines.fit(choices, validation.past, range(1))
    for name in ("seasonal-ials", "seasonal-ease", "ours"):
        found = ndcg(rank_hidden(models[name][0].score, validation.returning), 20).mean()
        assert found == pytest.approx(choices[name].ndcg, abs=2e-3)


def test_a_model_with_no_opinion_is_tested_on_the_best_sellers_that_it_serves(
    boutique, settings_of
):
    test = baselines.prepare(boutique.shop, settings_of("01")).test
    blank, popular = EASE().fit(test.past), Popularity().fit(test.past)
    blank.weights[:] = 0
    found, expected = (baselines.ranks_as_served(m, test.returning) for m in (blank, popular))
    assert found.rank.tolist() == expected.rank.tolist() and found.rank.min() == 1


def test_a_season_by_hand():
    rows = {"user_id": list("uvwu"), "item_id": list("aabc"), "timestamp": [0, 0, 14, 14]}
    table = pd.DataFrame(rows).assign(timestamp=lambda t: pd.to_datetime(t["timestamp"], unit="D"))
    clicks = TimedClicks.from_table(table, pd.Index(list("abc")))

    def scores(*season):
        return Seasonal([Popularity()], [1], Season(*season)).fit(clicks).score(clicks.matrix)[0]

    assert scores(7, 1) == pytest.approx([2 * 0.5 / 3, 1 / 2, 1 / 2])
    assert scores(7, 0, 4) == pytest.approx([(2 + 2) * 0.5 / 2, 1 + 1, 1 + 1])
    assert scores(0) == pytest.approx([2, 1, 1])


def test_a_title_gives_an_unsold_item_a_score():
    titles = {"a": "red mug", "b": "blue mug", "c": "candle", "d": "lantern"}
    table = pd.DataFrame({"user_id": list("uvv"), "item_id": list("aac")})
    clicks = Clicks.from_table(table, pd.Index(titles))
    with_words, without = (
        TitledEASE(1, w, titles).fit(clicks).score(clicks.matrix) for w in (1, 0)
    )
    assert with_words[0, 1] > 0 == with_words[0, 3]
    np.testing.assert_allclose(without, EASE(1).fit(clicks).score(clicks.matrix))


def test_the_occasions_model_by_hand():
    rows = ["u a work", "u b party", "v b party", "w b work", "u c work", "v a work"]
    table = pd.DataFrame(map(str.split, rows), columns=["user_id", "item_id", "occasion"])
    parts = pd.Series(["train"] * 4 + ["validation"] * 2)
    held_out = period(table, pd.Index(list("abc")), parts, "validation")
    found = occasions.scores(table[:4], held_out, pd.Index(["v"]), prior=1)
    # Each item's rentals, and half an imaginary one for each occasion.
    party, work = np.array([0.5, 2.5, 0.5]) / 3.5, np.array([1.5, 1.5, 0.5]) / 3.5
    assert found[0] == pytest.approx(0.75 * party + 0.25 * work)
