"""What every matcher promises. A new one needs only its line in `MATCHERS`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from stylerec.chapters import whisper
from stylerec.saving import load_model, save_model
from stylerec.whisper.serving import matches
from stylerec.whisper.study import MATCHERS, Study

ODD = ["=1+1 red", "", "lace " * 3000, "赤いドレス"]


@pytest.fixture(scope="module")
def prepared(boutique, save_encoder, settings_of):
    shop = boutique.shop
    shop = replace(shop, tables=shop.tables | {"requests": shop["requests"][:200]})
    return whisper.prepare(shop, settings_of("5", encoder=str(save_encoder("bert"))))


@pytest.fixture(scope="module", params=MATCHERS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(prepared, name):
    return prepared.study.fit(name, epochs=1)


def test_scores_are_finite_and_never_look_at_the_answers(prepared, model):
    test = prepared.split.test
    scores = model.score(test)
    assert scores.shape == test.right.shape and np.isfinite(scores).all()
    assert np.array_equal(model.score(test.asking(test.requests)), scores)


def test_the_seed_decides_the_scores_with_or_without_the_cache(prepared, name, model):
    study, test = Study.of(prepared.split, prepared.study.encoder), prepared.split.test
    same, other = (study.fit(name, seed, epochs=1).score(test) for seed in (0, 1))
    assert same == pytest.approx(model.score(test), abs=1e-4)
    assert np.array_equal(same, other) != (name.startswith("ours") or hasattr(model, "seed"))


def test_its_lists_are_those_of_a_full_sort(prepared, model):
    test = prepared.split.test
    best = np.argsort(-model.score(test), kind="stable")[:, :3]
    assert matches(model, test, 3)["item_id"].tolist() == test.items[best.ravel()].tolist()


def test_its_search_answers_odd_requests_and_is_the_same_after_saving(
    prepared, name, model, tmp_path
):
    save_model(search := whisper.refit(prepared, name, model), tmp_path)
    pd.testing.assert_frame_equal(found := load_model(tmp_path).find(ODD), search.find(ODD))
    assert found["request"].tolist() == np.repeat(ODD, 10).tolist()
    assert found["rank"].tolist() == [*range(1, 11)] * 4
    assert found["item_id"].isin(prepared.shop.on_sale).all()
    assert set(search.find(ODD, among=["d001"])["item_id"]) == {"d001"} and search.find([]).empty


def test_an_unknown_id_is_an_error(prepared):
    with pytest.raises(ValueError, match="Did you mean zero-shot"):
        prepared.study.fit("zeroshot")
