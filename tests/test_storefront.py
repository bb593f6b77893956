from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from stylerec.chapters import storefront
from stylerec.dpp.sets import title_directions
from stylerec.personas.backbones import Pixels
from stylerec.storefront import experiment
from stylerec.storefront.pipeline import CANDIDATES, LENGTH, Storefront
from stylerec.whisper.matchers import BM25
from stylerec.whisper.pairs import Pairs


@pytest.fixture(scope="module")
def prepared(boutique, settings_of):
    return storefront.prepare(boutique.shop, settings_of("7", epochs=3, rated_share=0.4))


@pytest.fixture(scope="module")
def store(prepared):
    shop, (taste, styles) = prepared.shop, storefront.fit_taste(prepared, shares=None)
    directions = title_directions(shop.titles())
    return Storefront(prepared.clicks, taste, styles, Pairs.catalogue(shop), BM25(), directions)


@given(seed=st.integers(0, 1000), stock=st.floats(0, 1), varied=st.booleans())
def test_a_row_is_in_stock_unseen_distinct_and_among_the_matches(
    boutique, store, seed, stock, varied
):
    visits = experiment.arrive(boutique, 3, seed).visits
    visits = replace(visits, in_stock=np.random.default_rng(seed).random((3, 400)) < stock)
    rows = (store if varied else replace(store, directions=None)).carousel(visits)
    matches = store.matcher.score(store.catalogue.asking(visits.requests))
    allowed = visits.in_stock & (store.clicks.of(visits.users).matrix.toarray() == 0)
    for row, may, scores in zip(rows, allowed, matches, strict=True):
        best = np.argsort(-scores, kind="stable")
        shown, possible = row[row >= 0], best[may[best]][:CANDIDATES]
        assert set(shown) <= set(possible) and len(set(shown)) == min(LENGTH, len(possible))


def test_the_quiz_and_the_dpp_each_do_their_job(boutique, store):
    visits = replace(experiment.arrive(boutique, 200, 0).visits, requests=None)
    plain, truth = replace(store, directions=None), boutique.item_mix[visits.wishes].to_numpy().T
    asked, unasked = plain.carousel(visits), plain.carousel(replace(visits, wishes=None))
    suits = [np.take_along_axis(truth, rows, axis=1).mean() for rows in (asked, unasked)]
    titles = boutique.shop.titles().to_numpy()
    distinct = [
        np.mean([len(set(r)) for r in titles[rows]]) for rows in (store.carousel(visits), asked)
    ]
    assert suits[0] > 1.2 * suits[1] and distinct[0] == LENGTH > distinct[1]


def test_photos_rate_the_unrated_and_people_keep_their_ratings(boutique, prepared):
    prepared.network = Pixels()
    shares, rated = prepared.shares, prepared.targets
    pd.testing.assert_frame_equal(shares.loc[rated.index], rated, check_names=False)
    guesses = shares.drop(rated.index).idxmax(axis=1)
    assert (guesses == boutique.item_mix.idxmax(axis=1)[guesses.index]).mean() > 0.25


def test_a_visit_by_hand():
    liking, stock = np.array([[9, 9, 9, 9.0], [-30] * 4]), np.array([[0, 1, 1, 1]] * 2, bool)
    shoppers = experiment.Shoppers(None, liking, stock, np.arange(4), None, np.full((2, 2, 4), 0.5))
    found = experiment.browse(shoppers, np.array([[0, 1, 2, 3], [0, 1, 2, -1]]))
    assert found.to_numpy().tolist() == [[2, 1, 1], [0, 0, 3.5]]


def test_a_test_of_the_planned_size_has_the_planned_power():
    n, rng = experiment.visits_needed(spread=2, smallest_gain=0.5), np.random.default_rng(0)
    treated, control = rng.normal(0, 2, (2, 3000, n)) + np.array([0.5, 0])[:, None, None]
    assert (ttest_ind(treated, control, axis=1).pvalue < 0.05).mean() == pytest.approx(
        0.8, abs=0.025
    )


def test_the_control_does_not_beat_itself(boutique, store):
    control = storefront.best_sellers(store)
    arms = [experiment.arrive(boutique, 60, seed) for seed in range(80)]
    picks = [experiment.browse(arm, control.carousel(arm.visits))["PICKS"] for arm in arms]
    gaps = list(map(experiment.gap_between, picks[::2], picks[1::2], strict=True))
    assert sum(gap.low < 0 < gap.high for gap in gaps) >= 35
