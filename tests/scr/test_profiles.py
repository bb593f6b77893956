from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from stylerec.chapters import injection, scr
from stylerec.chapters.styles import StyleData, split_styles
from stylerec.errors import StyleRecError
from stylerec.evaluation.intervals import summarise
from stylerec.evaluation.ranking import auc
from stylerec.scr import rivals
from stylerec.scr.auc import StyleAUC
from stylerec.scr.profiles import TextEncoder


def with_items(prepared, items):
    shop = replace(prepared.shop, tables=prepared.shop.tables | {"items": items})
    return split_styles(shop, prepared.settings)


def test_held_out_labels_never_reach_the_model(boutique, prepared):
    items = boutique.shop["items"].copy()
    items.loc[
        items["item_id"].isin(prepared.labels.index[prepared.item_parts == "test"]), "styles"
    ] = "boho"
    assert np.array_equal(
        with_items(prepared, items).labels_for_choosing(), prepared.labels_for_choosing()
    )
    items.loc[
        items["item_id"].isin(prepared.labels.index[prepared.item_parts != "train"]), "styles"
    ] = "boho"
    changed = with_items(prepared, items)
    assert np.array_equal(changed.labels_of("train"), prepared.labels_of("train"))
    assert not np.array_equal(changed.labels_of("test"), prepared.labels_of("test"))


@pytest.mark.parametrize("change", [{"styles": ""}, {"styles": "boho"}, {"title": "", "text": ""}])
def test_a_shop_may_have_no_usable_styles(boutique, prepared, change):
    prepared = with_items(prepared, boutique.shop["items"].assign(**change))
    assert prepared.styles == [] and prepared.has_text == ("styles" in change)
    with pytest.raises(StyleRecError, match="boutique has no styles to inject"):
        injection.prepare(prepared.shop, prepared.settings)


def test_a_leak_is_a_whole_name():
    texts = ["Science Fiction!", "a sci-fi tale", "fiction about science", "Romantic"]
    labels = pd.DataFrame(0, range(4), ["science-fiction", "romance"])
    prepared = StyleData(None, None, None, None, None, labels, None)
    prepared.texts = texts
    named = prepared.names_style()
    assert named.to_numpy().T.tolist() == [[1, 1, 0, 0], [0, 0, 0, 1]]


@given(st.integers(0, 999))
def test_auc_matches_scikit_learn_with_ties(seed):
    rng = np.random.default_rng(seed)
    truth, scores = (
        rng.permuted(np.tile(np.arange(20) < 7, (3, 1)), axis=1).T,
        rng.integers(4, size=(20, 3)),
    )
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth, scores, average=None))


def test_profiles_recover_the_planted_tastes(boutique, prepared, model):
    users = prepared.test.shown
    taste = boutique.user_taste.loc[users.users, prepared.styles].to_numpy()
    agreement = model.text_encoder.profiles(users.matrix).argmax(axis=1) == taste.argmax(axis=1)
    assert agreement.mean() > 0.4  # chance is 1 in 8


PREDICTORS = {
    "plain": lambda prepared: TextEncoder(steps=300),
    "gaussian": lambda prepared: TextEncoder(steps=300, prior="gaussian"),
    "dirichlet": lambda prepared: TextEncoder(steps=300, prior="dirichlet"),
    "mse": lambda prepared: TextEncoder(steps=300, loss="mse"),
    "linear": lambda prepared: rivals.Linear(prepared.style_auc("validation")),
    "forest": lambda prepared: rivals.Forest(20, 1000),
}


@pytest.mark.parametrize("name", PREDICTORS)
def test_auc_is_high_for_true_labels_and_a_half_for_shuffled_ones(prepared, inputs, name):
    clicks, vectors, _ = inputs
    runs, labels = [PREDICTORS[name](prepared).fit(*inputs)], prepared.labels_of("test")
    shuffled = np.random.default_rng(0).permutation(labels)
    assert StyleAUC(clicks, labels).by_style(runs, vectors).mean() > 0.75
    assert StyleAUC(clicks, shuffled).by_style(runs, vectors).mean() == pytest.approx(0.5, abs=0.07)


def test_an_interval_surrounds_the_mean_of_the_styles(prepared, model):
    exam, judged = prepared.style_auc("test"), ([model.text_encoder], model.text_encoder.vectors)
    assert not exam.histories.multiply(prepared.test.hidden).nnz
    found = summarise(scr.auc_draws(prepared, judged[0]), centre=True)
    assert found.low < found.value == pytest.approx(np.nanmean(exam.by_style(*judged)))


def test_the_share_of_errors_removed_by_hand():
    assert scr.errors_removed(np.array([0.95, 0.8, 0.7]), 0.8) == pytest.approx([0.75, 0, -0.5])


def test_a_dirichlet_profile_adds_up_to_one(inputs):
    profiles = TextEncoder(steps=5, prior="dirichlet").fit(*inputs).profiles(inputs[0])
    assert profiles.sum(axis=1) == pytest.approx(1, abs=1e-4)
    with pytest.raises(StyleRecError, match="Did you mean gaussian"):
        TextEncoder(prior="gauss").fit(*inputs)
