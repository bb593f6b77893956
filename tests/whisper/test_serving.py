"""The protocols, the exported matches and the raters' sheets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from stylerec.book.insight import item_names
from stylerec.chapters import request_lessons, whisper
from stylerec.chapters.exports import write_csv
from stylerec.chapters.results import Results
from stylerec.chapters.sheets import read_sheets
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import pairwise_accuracy, rank, recall
from stylerec.evaluation.splits import Split
from stylerec.whisper import protocols, raters, serving
from stylerec.whisper.encoder import ENGLISH
from stylerec.whisper.lite import WhisperLite
from stylerec.whisper.matchers import BM25, ExpandedBM25, PopularMatcher
from stylerec.whisper.pairs import Pairs, split_requests
from stylerec.whisper.study import Study


@pytest.fixture(scope="module")
def study(boutique, save_encoder):
    return Study.of(split_requests(boutique.shop, 0), save_encoder("bert"))


def pairs_of(requests, right):
    names = [f"item {n}" for n in range(np.shape(right)[1])]
    return Pairs(requests, pd.Index(names), names, names, csr_array(right))


@given(st.integers(0, 1000), st.integers(2, 12))
def test_a_short_list_has_one_right_item_and_no_repeat(seed, length):
    right = np.random.default_rng(seed).random((6, 10)) < 0.2
    right[:, 0] = True
    lists = protocols.short_lists(csr_array(right), length, seed)
    marks = np.take_along_axis(right, lists, axis=1)
    assert marks[:, 0].all() and not marks[:, 1:].any()
    assert all(len(set(row)) == len(row) for row in lists)


def test_short_lists_agree_with_theory():
    rng, right = np.random.default_rng(0), csr_array(np.eye(50)[np.arange(6000) % 50])
    scores = rng.normal(size=right.shape) + right
    two, ten = (protocols.short_lists(right, n) for n in (2, 10))
    exact = pairwise_accuracy(rank(scores, right)).mean()
    assert recall(protocols.rank_in_lists(scores, two), 1).mean() == pytest.approx(exact, abs=0.02)
    tied = protocols.rank_in_lists(0 * scores, ten)
    assert [recall(tied, k).mean() for k in (1, 4)] == pytest.approx([0.1, 0.4], abs=0.02)


def test_seen_and_unseen_items_are_scored_apart(settings_of):
    train = pairs_of(["a", "b"], np.eye(30)[:2])
    test, results = pairs_of(list("cdef"), np.eye(30)[:4]), Results()
    prepared = whisper.Requests(Shop("d", {}), settings_of("5"), Split(train, None, test))
    whisper.record(prepared, results, "m", [PopularMatcher().fit(train)])
    found = [
        results.get("d", "m", "recall@10", s).value for s in ("seen items", "unseen items", "")
    ]
    assert found == [1, 0, 0.5]
    assert ExpandedBM25().fit(train).expanded(test)[:3] == ["item 0 a", "item 1 b", "item 2"]


@given(st.integers(0, 1000), st.integers(1, 6))
def test_the_ceiling_is_what_an_oracle_of_texts_gets(seed, k):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(4, size=30)
    texts = [" ".join(rng.permutation(["Red", "dress", str(kind)])) for kind in kinds]
    pairs = replace(pairs_of(list(map(str, range(30))), np.eye(30)), texts=texts)
    top = np.argsort(kinds[:, None] != kinds, kind="stable")[:, :k]
    found = (top == np.arange(30)[:, None]).any(axis=1)
    assert protocols.ceiling(pairs, k).mean() == pytest.approx(found.mean())


def test_the_misses_are_explained_by_hand(settings_of):
    texts = ["plain tee"] * 40 + ["red gown", "blue cap"]
    test = pairs_of(["tee", "crimson", "cap"], np.eye(42)[[0, 40, 41]])
    split = Split(test, None, replace(test, texts=texts))
    prepared = whisper.Requests(Shop("d", {}), settings_of("5"), split)
    expected = {"ceiling": 0.75, "beyond any text": 0.25 / (2 / 3), "no shared stem": 0.5}
    assert whisper.misses(prepared, BM25()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("doublings", "epochs", "has_settled"), [(0, 20, False), (1, 40, False), (5, 80, True)]
)
def test_epochs_double_until_validation_stops_improving(
    monkeypatch, settings_of, doublings, epochs, has_settled
):
    def fit_runs(prepared, name, epochs=20):
        model = WhisperLite(epochs=epochs)
        model.validation_mrr = [0.1, {20: 0.2, 40: 0.3, 80: 0.4, 160: 0.39}[epochs], 0.1]
        return [model]

    monkeypatch.setattr(whisper, "fit_runs", fit_runs)
    prepared = whisper.Requests(Shop("d", {}), settings_of("5"), None)
    prepared.study = None
    model, found = whisper.fit_until_settled(prepared, "whisper-lite", doublings)
    assert (model.epochs, found) == (epochs, has_settled)


def test_the_lesson_is_bounded_has_no_test_request_and_says_what_stands_in(
    boutique, settings_of, save_encoder, monkeypatch
):
    def lesson_of(rows, kind):
        tables = boutique.shop.tables | {"requests": boutique.shop["requests"][:rows]}
        shop = replace(boutique.shop, name="mine", tables=tables)
        return request_lessons.paired(
            whisper.prepare(shop, settings_of("5", encoder=str(save_encoder(kind))))
        )

    monkeypatch.setattr(request_lessons, "MOST_PAIRS", 500)
    lesson = lesson_of(None, "bert")
    assert len(lesson.pairs) == 500 and lesson.prepared.shop.name == "mine"
    assert set(lesson.pairs["request"]).isdisjoint(lesson.prepared.split.test.requests)
    lesson = lesson_of(100, "clip")
    assert lesson.prepared.shop.name == "boutique" and "stands in for mine" in lesson.note
    assert lesson.encoder == ENGLISH and ENGLISH in lesson.note


def test_a_search_on_clip_answers_as_its_matcher_does(boutique, settings_of, save_encoder):
    prepared = whisper.prepare(boutique.shop, settings_of("5", encoder=str(save_encoder("clip"))))
    matcher, shop = prepared.study.fit("zero-shot"), boutique.shop
    expected = serving.matches(
        matcher, Pairs.catalogue(shop).asking(["red lace"]), among=shop.on_sale
    )
    pd.testing.assert_frame_equal(
        whisper.refit(prepared, "zero-shot", matcher).find(["red lace"]), expected
    )


def test_a_word_in_exactly_half_the_texts_is_still_found():
    texts = ["blue hat", "blue cap", "red bag", "red tie"]
    shop = Shop("s", {"items": pd.DataFrame({"item_id": list("abcd"), "text": texts})})
    found = serving.matches(BM25(), Pairs.catalogue(shop).asking(["red"]))
    assert found["item_id"].tolist()[:2] == ["c", "d"] and found["score"].gt(0).sum() == 2


def test_a_formula_stays_text_and_an_id_stays_as_typed(tmp_path):
    texts = ["=1+1", "@x", "+A1", "-2+3", "007", "-5", "NA", "a = b"]
    write_csv(pd.DataFrame({"request": texts, "score": -0.5}), tmp_path / "out.csv")
    lines = (tmp_path / "out.csv").read_text().splitlines()[1:]
    assert lines == [f"{chr(39) * (n < 4)}{text},-0.5" for n, text in enumerate(texts)]


@pytest.fixture
def key(study):
    models = {name: study.fit(name) for name in ("random", "bm25")}
    pairs = study.validation.asking(["red lace", "=navy"])
    return raters.lists_to_rate(models, pairs, item_names(pairs))


def test_a_blind_sheet_is_filled_in_and_read_back(key, tmp_path):
    sheet = raters.blind_sheet(key)
    assert list(sheet) == ["list", "request", "items", "rating"] and len(sheet) == 12
    assert key["model"].tolist() not in (sorted(key["model"]), sorted(key["model"])[::-1])
    good = key["model"] == "bm25"
    for rater, (high, low) in enumerate([(5, 1), (4, 3), (2, 2)]):
        filled = sheet.assign(rating=np.where(good, high, low)).sample(frac=1, random_state=rater)
        filled.to_csv(
            tmp_path / f"{rater}.csv", sep=",;\t"[rater], index=False, encoding="utf-8-sig"
        )
    found = raters.opinions(read_sheets(tmp_path, key), key)
    means = found.groupby("model")["opinion"].agg(["min", "max"])
    assert means.to_numpy().ravel() == pytest.approx([1 / 3, 1 / 3, -2 / 3, -2 / 3])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rating": 7}, "row 2, column rating: '7' is not 1, 2"),
        ({"list": "L0", "rating": 3}, "is not on this run's sheet"),
        ({"rating": 3}, "3 or more raters"),
    ],
)
def test_a_faulty_sheet_is_named(key, tmp_path, change, message):
    write_csv(raters.blind_sheet(key).assign(**change), tmp_path / "one.csv")
    with pytest.raises(StyleRecError, match=message):
        read_sheets(tmp_path, key)


def test_graded_opinions_by_hand():
    pairs = pairs_of(["a", "b"], np.eye(10)[:2])
    rows = [(r, item, 3 if n < 3 else 1) for r in "ab" for n, item in enumerate(pairs.items)]
    graded = pd.DataFrame(rows, columns=["request", "item_id", "grade"])
    found = raters.graded_opinions(
        Shop("any", {"requests": graded}), pairs, {"m": -np.tile(np.arange(10), (2, 1))}
    )
    means = found.groupby(["model", "k"])["opinion"].mean()
    assert means.tolist() == pytest.approx([1, 1 / 5, -1 / 7, -0.4, -0.4, -0.4])


def test_only_requests_with_ten_graded_items_are_scored_and_only_as_many_as_fit(monkeypatch):
    pairs = pairs_of(list("abcd"), np.eye(12)[:4])
    sizes = {"a": 10, "b": 9, "c": 12, "d": 11, "not held out": 12}
    rows = [(request, item, 1) for request, size in sizes.items() for item in pairs.items[:size]]
    shop = Shop("any", {"requests": pd.DataFrame(rows, columns=["request", "item_id", "grade"])})
    kept = raters.well_graded(shop, pairs)
    assert (kept.requests, kept.right.indices.tolist()) == (["a", "c", "d"], [0, 2, 3])
    monkeypatch.setattr("stylerec.whisper.pairs.MAX_SCORES", 2 * 12)
    assert len(raters.well_graded(shop, pairs).requests) == 2
