import importlib
import sys

import numpy as np
import pytest
import torch
from scipy import sparse

from stylerec.chapters import cache
from stylerec.chapters.cache import cached
from stylerec.files import content_digest, replacing
from stylerec.scr.profiles import TextEncoder
from stylerec.words import stems

calls = []


def step(*inputs):
    calls.append(inputs)
    return len(calls)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", str(tmp_path / "results"))
    # `step` is defined here, so this module must be vouched for too.
    monkeypatch.setattr(cache, "VOUCHED", {*cache.VOUCHED, __name__.partition(".")[0]})


@pytest.mark.parametrize(
    "make",
    [
        lambda n: np.arange(6).reshape(2, 3) * n,
        lambda n: np.zeros(6).reshape(n, -1),
        lambda n: torch.ones(3) * n,
        lambda n: sparse.csr_array(np.eye(3)[[0, n]]),
        lambda n: ["text", {"nested": n}],
    ],
)
def test_equal_content_hits_and_other_content_misses(make):
    assert cached(step, make(1)) == cached(step, make(1)) != cached(step, make(2))


def test_a_set_counts_by_its_members_and_not_by_their_order():
    pair = [0, 8]  # these share a slot, so the first to arrive comes first
    assert list(set(pair)) != list(set(pair[::-1]))
    assert cached(step, set(pair)) == cached(step, set(pair[::-1])) != cached(step, {0, 9})


def test_a_file_counts_by_its_content(tmp_path):
    file = tmp_path / "model" / "weights"
    file.parent.mkdir()
    file.write_text("one")
    before = cached(content_digest, file.parent)
    file.write_text("two")
    assert cached(content_digest, file.parent) != before


def test_a_change_to_library_code_misses(monkeypatch):
    before = cached(step, stems)
    edited = cache.AS_IMPORTED.copy()
    edited["stylerec.words"] = edited["stylerec.words"].replace(b'"top"', b'"tip"')
    monkeypatch.setattr(cache, "read_package", lambda: edited)
    assert cached(step, stems) != cached(step, stems)  # the old code is still loaded: keep nothing
    monkeypatch.setattr(cache, "AS_IMPORTED", edited)  # as after a restart
    cache._as_imported.cache_clear()
    assert cached(step, stems) == cached(step, stems) != before
    cache._as_imported.cache_clear()


def test_a_decorated_method_counts_by_its_model_too():
    inputs = sparse.csr_array(np.eye(2, dtype="float32")), *[np.eye(2, dtype="float32")] * 2
    assert [cached(TextEncoder(hidden=n, steps=5).fit, *inputs).hidden for n in (2, 4)] == [2, 4]


def test_code_that_cannot_be_fingerprinted_is_never_cached():
    assert cached(step, lambda: 1) != cached(step, lambda: 1)


def test_an_edit_to_a_model_in_her_own_module_is_never_hidden(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    for answer in (1, 22):
        code = f"class Mine:\n    def fit(self):\n        return {answer}"
        (tmp_path / "her_module.py").write_text(code)
        monkeypatch.delitem(sys.modules, "her_module", raising=False)
        assert cached(importlib.import_module("her_module").Mine().fit) == answer


@pytest.mark.parametrize("kept", [0, 5, 1000])
def test_a_truncated_file_is_computed_again(tmp_path, kept):
    cached(np.ones, 500)
    (file,) = (tmp_path / "results").iterdir()
    whole = file.read_bytes()
    file.write_bytes(whole[:kept])
    assert cached(np.ones, 500).sum() == 500 and file.read_bytes() == whole


def test_a_failed_write_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    (target := tmp_path / "kept").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(target) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]
