from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import auc
from stylerec.scr import rivals
from stylerec.scr.auc import Exam
from stylerec.scr.data import StyleData, prepare_styles
from stylerec.scr.profiles import TextEncoder


def with_items(boutique, items):
    shop = replace(boutique.shop, tables=boutique.shop.tables | {"items": items})
    return prepare_styles(shop, 10, 5, 0.3, seed=0)


def test_held_out_labels_never_reach_the_model(boutique, study):
    items = boutique.shop["items"].copy()
    items.loc[items["item_id"].isin(study.labels.index[study.item_parts == "test"]), "styles"] = (
        "boho"
    )
    assert np.array_equal(
        with_items(boutique, items).labels_for_choosing(), study.labels_for_choosing()
    )
    items.loc[items["item_id"].isin(study.labels.index[study.item_parts != "train"]), "styles"] = (
        "boho"
    )
    changed = with_items(boutique, items)
    assert np.array_equal(changed.labels_of("train"), study.labels_of("train"))
    assert not np.array_equal(changed.labels_of("test"), study.labels_of("test"))


@pytest.mark.parametrize("change", [{"styles": ""}, {"styles": "boho"}, {"title": "", "text": ""}])
def test_a_shop_may_have_no_usable_styles(boutique, change):
    study = with_items(boutique, boutique.shop["items"].assign(**change))
    assert study.styles == [] and study.has_text == ("styles" in change)
    with pytest.raises(StyleRecError, match="mine has no styles to inject"):
        study.with_styles("mine")


def test_a_leak_is_a_whole_name():
    texts = ["Science Fiction!", "a sci-fi tale", "fiction about science", "Romantic"]
    labels = pd.DataFrame(0, range(4), ["science-fiction", "romance"])
    named = StyleData(None, texts, labels, None).names_style()
    assert named.to_numpy().T.tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]


@given(st.integers(0, 999))
def test_auc_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth, scores = (
        rng.permuted(np.tile(np.arange(20) < 7, (3, 1)), axis=1).T,
        rng.integers(4, size=(20, 3)),
    )
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores, average=None))


def test_profiles_recover_the_planted_tastes(boutique, study, model):
    users = study.users.test.shown
    taste = boutique.user_taste.loc[users.users, study.styles].to_numpy()
    agreement = model.encoder.profiles(users.matrix).argmax(axis=1) == taste.argmax(axis=1)
    assert agreement.mean() > 0.4  # chance is 1 in 8


PREDICTORS = {
    "plain": lambda study: TextEncoder(steps=300),
    "gaussian": lambda study: TextEncoder(steps=300, prior="gaussian"),
    "dirichlet": lambda study: TextEncoder(steps=300, prior="dirichlet"),
    "mse": lambda study: TextEncoder(steps=300, loss="mse"),
    "linear": lambda study: rivals.Linear(study.exam("validation")),
    "forest": lambda study: rivals.Forest(20, 1000),
}


@pytest.mark.parametrize("name", PREDICTORS)
def test_auc_is_high_for_true_labels_and_a_half_for_shuffled_ones(study, inputs, name):
    clicks, vectors, _ = inputs
    runs, labels = [PREDICTORS[name](study).fit(*inputs)], study.labels_of("test")
    shuffled = np.random.default_rng(0).permutation(labels)
    assert Exam(clicks, labels).by_style(runs, vectors).mean() > 0.75
    assert Exam(clicks, shuffled).by_style(runs, vectors).mean() == pytest.approx(0.5, abs=0.07)


def test_an_interval_surrounds_the_mean_of_the_styles(study, model):
    exam, judged = study.exam("test"), ([model.encoder], model.encoder.vectors)
    assert not exam.histories.multiply(study.users.test.hidden).nnz
    found = exam.mean(*judged)
    assert found.low < found.value == pytest.approx(np.nanmean(exam.by_style(*judged)))
    assert exam.mean(*judged, minus=judged) == (0, 0, 0)


def test_a_dirichlet_profile_adds_up_to_one(inputs):
    profiles = TextEncoder(steps=5, prior="dirichlet").fit(*inputs).profiles(inputs[0])
    assert profiles.sum(axis=1) == pytest.approx(1, abs=1e-4)
    with pytest.raises(StyleRecError, match="Did you mean gaussian"):
        TextEncoder(prior="gauss").fit(*inputs)
