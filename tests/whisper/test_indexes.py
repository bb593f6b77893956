"""What is worked out in blocks, or just once, equals the plain computation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from stylerec.chapters import whisper
from stylerec.errors import StyleRecError
from stylerec.whisper import fusion, indexes, pairs, study
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import embed
from stylerec.whisper.matchers import ExpandedBM25, PopularMatcher

TEXTS = st.lists(st.text("abAΣİ赤- \t\n", max_size=20), min_size=1, max_size=8)


def plain_letters(requests, texts):
    counter = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    offered = counter.fit_transform([*texts, "blank"])[:-1]
    return (counter.transform(requests) @ offered.T).toarray()


@pytest.fixture
def prepared(boutique, save_encoder, settings_of, monkeypatch, tmp_path):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", str(tmp_path))  # other blocks round otherwise
    monkeypatch.setattr(indexes, "TEXTS_AT_ONCE", 70)
    monkeypatch.setattr(indexes, "SCORES_AT_ONCE", 3000)
    shop = boutique.shop
    shop = replace(shop, tables=shop.tables | {"requests": shop["requests"][:200]})
    return whisper.prepare(shop, settings_of("5", encoder=str(save_encoder("bert"))))


@given(TEXTS, TEXTS, st.integers(1, 9))
def test_letters_by_words_and_blocks_are_scikit_learns(requests, texts, at_once):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexes, "TEXTS_AT_ONCE", at_once)
        found = indexes.letter_index(texts)(requests)
    np.testing.assert_allclose(found, plain_letters(requests, texts), atol=1e-7)


@pytest.mark.parametrize("name", [n for n in study.MATCHERS if not n.startswith("ours")])
def test_small_blocks_give_the_scores_of_one_large_block(prepared, name, monkeypatch):
    model, test = prepared.study.fit(name, epochs=1), prepared.split.test
    found = model.index(test)(test.requests)
    monkeypatch.setattr(indexes, "TEXTS_AT_ONCE", 10**6)
    monkeypatch.setattr(indexes, "SCORES_AT_ONCE", 10**9)
    np.testing.assert_allclose(found, model.score(test), atol=1e-4)


def test_a_fusion_is_learnt_and_summed_as_from_whole_matrices(prepared, monkeypatch):
    train, held = prepared.split.train, prepared.split.validation
    model = prepared.study.fit("ours", epochs=1)
    texts = ExpandedBM25().fit(train).expanded(held)
    signals = {name: part.score(held) for name, part in model.parts.items()} | {
        "bm25-expanded": bm25_scores(held.requests, texts),
        "bm25 of titles": bm25_scores(held.requests, held.titles),
        "letters": plain_letters(held.requests, texts),
        "popularity": PopularMatcher().fit(train).score(held),
    }
    fused = sum(weight * signals[name] for name, weight in model.weights.items())
    np.testing.assert_allclose(model.score(held), fused, atol=1e-3)
    monkeypatch.setattr(fusion, "MAX_SCORES", np.prod(held.right.shape))  # every other request
    expected = fusion.learn_weights(np.stack([*signals.values()])[:, ::2], held.right[::2])
    assert model.best_weights(train, held) == pytest.approx(
        dict(zip(signals, expected, strict=True)), rel=0.02, abs=0.01
    )


def test_plain_indexes_are_shared_only_by_equal_catalogues(prepared):
    train, test = prepared.split.train, prepared.split.test
    first = fusion.plain_indexes(test, train)
    assert fusion.plain_indexes(prepared.split.validation, train) is first
    assert fusion.plain_indexes(replace(test, texts=test.texts[::-1]), train) is not first


@pytest.mark.parametrize("name", ["popularity", "whisper", "whisper-lite", "ours"])
def test_a_search_reads_its_catalogue_just_once(prepared, name):
    class Unreadable(list):
        __iter__ = __getitem__ = None

    search = whisper.refit(prepared, name, prepared.study.fit(name, epochs=1))
    first = search.find(["red lace"])
    search.matcher.score = None
    search.catalogue = replace(search.catalogue, texts=Unreadable())
    pd.testing.assert_frame_equal(search.find(["red lace"]), first)


@pytest.mark.parametrize("n_items", [1, 100])
def test_a_narrowed_catalogue_keeps_every_right_item(prepared, n_items):
    whole = prepared.split.validation
    part = pairs.narrowed(whole, n_items)
    assert len(part.items) == max(n_items, len({*whole.right.indices}))
    assert part.items[part.right.indices].equals(whole.items[whole.right.indices])
    assert part.texts == pd.Series(whole.texts, whole.items)[part.items].tolist()
    assert pairs.narrowed(whole, len(whole.items)) is whole


def test_only_towers_are_validated_on_part_of_a_large_catalogue(prepared, monkeypatch):
    monkeypatch.setattr(study, "WATCHED_ITEMS", 100)
    model, held = prepared.study.fit("residual", epochs=1), prepared.split.validation
    part = replace(prepared, split=replace(prepared.split, validation=pairs.narrowed(held, 100)))
    assert model.validation_mrr == pytest.approx([whisper.validation_mrr(part, model)], abs=1e-3)
    assert prepared.study.validation_for(PopularMatcher()) is held


def test_texts_embedded_in_lots_get_the_same_vectors(prepared, monkeypatch):
    monkeypatch.setattr(whisper, "EMBEDDED_AT_ONCE", 70)
    its, test = prepared.study, prepared.split.test
    its.embed_for(its.fit("zero-shot"), test)
    assert not its.frozen.unknown(test.texts)
    expected = embed(test.texts, its.encoder)
    np.testing.assert_allclose(its.frozen.vectors(test.texts), expected, atol=1e-5)


def test_too_large_a_catalogue_is_refused(boutique, monkeypatch):
    monkeypatch.setattr(pairs, "MAX_ITEMS", 100)
    with pytest.raises(StyleRecError, match="tested on 100 at most"):
        pairs.split_requests(boutique.shop, 0)
