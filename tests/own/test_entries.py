"""Finding a reader's class, guarding against its slips, and the contract suite."""

import os
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from stylerec.book.runner.cli import main
from stylerec.book.runner.project import Project
from stylerec.chapters import Settings
from stylerec.chapters.cache import cached
from stylerec.chapters.contracts import check_model
from stylerec.chapters.entries import Address, Entry, addresses, entries
from stylerec.chapters.own import OwnRecommender
from stylerec.data import Clicks
from stylerec.errors import StyleRecError
from stylerec.personas.ridge import RidgeHead
from stylerec.recommenders.factors import IALS
from stylerec.whisper.matchers import ExpandedBM25

MINE = Path(__file__).with_name("mine.py")
CLICKS = Clicks(
    sparse.csr_array(np.float32([[1, 1, 0], [1, 0, 0]])), pd.Index([*"ab"]), pd.Index([*"xyz"])
)


def scores_of(models):
    (entry,) = entries(Settings(models=models))
    model = cached(OwnRecommender(entry).fit, CLICKS)
    return cached(model.score, CLICKS.matrix)[0].tolist()


def recommender(fit=lambda self, clicks: None, **methods):
    return type("Mine", (), {"fit": fit, **methods})


VALUES = st.integers() | st.text("a, :") | st.tuples(st.integers(), st.booleans())
PLACES = st.sampled_from(["mine.py", "my.module", r"C:\a, b (2)\mine.py"])


@given(st.lists(st.tuples(PLACES, st.dictionaries(st.sampled_from("abc"), VALUES)), max_size=3))
def test_addresses_survive_being_written_out(parts):
    given = [Address(place, f"M{n}", arguments) for n, (place, arguments) in enumerate(parts)]
    assert addresses(", ".join(map(str, given))) == given


@pytest.mark.parametrize(
    ("models", "said"),
    [
        ("mine.py", "Write models as"),
        ("gone.py:Mine", "no file gone.py"),
        ("gone.module:Mine", "No module named 'gone'"),
        (f"{MINE}:Sale", "Did you mean Sales"),
        (f"{MINE}:Sales(1)", "Write a model's arguments"),
        (f"{MINE}:Sales(sign=open('x'))", "Write a model's arguments"),
        (f"{MINE}:Sales(sing=1)", "Sales cannot be made.*sing"),
        (f"{MINE}:Sales,other.py:Sales", "Two models would have the name Sales"),
        ("mine.py:ease", "Two models would have the name ease"),
        ("collections:Counter", "Counter needs two methods"),
    ],
)
def test_a_slip_in_the_parameter_is_named(models, said):
    with pytest.raises(StyleRecError, match=said):
        entries(Settings(models=models))


def test_an_edit_counts_though_its_size_and_time_are_the_same(tmp_path):
    """The cache trusts a module of the standard library by its name, and this file has one."""
    file = tmp_path / "statistics.py"
    for sign in (2, 3):
        file.write_text(MINE.read_text().replace("sign=1", f"sign={sign}"))
        os.utime(file, (0, 0))
        assert scores_of(f"{file}:Sales") == [2 * sign, sign, 0]


def test_a_class_comes_from_a_module_or_from_a_file_with_neighbours(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    (tmp_path / "her_base.py").write_text(MINE.read_text())
    source = "import dataclasses, her_base\n@dataclasses.dataclass\nclass Mine(her_base.Sales):\n"
    (tmp_path / "mine.py").write_text(f"{source}    sign: 'int' = 5")
    assert scores_of(f"{tmp_path}/mine.py:Mine") == [10, 5, 0]
    assert scores_of("her_base:Sales(sign=-1)") == [-2, -1, 0]


def test_an_error_in_her_code_names_her_class_and_her_line(tmp_path):
    (file := tmp_path / "mine.py").write_text(MINE.read_text().replace("axis=0", "axis=7"))
    with pytest.raises(StyleRecError, match=r"(?s)^Sales.fit raised.*mine.py, line 11: self.sales"):
        scores_of(f"{file}:Sales")


@pytest.mark.parametrize(
    ("returned", "said"),
    [
        (np.zeros(3), r"Mine.score returned the shape \(3,\), which should be \(2, 3\)"),
        (np.full((2, 3), np.nan), "Mine.score returned NaN or infinity in 6 of 6"),
        ([[0, 0, -np.inf]] * 2, "Mine.score returned NaN or infinity in 2 of 6"),
        (None, "Mine.score must return an array of numbers, not NoneType"),
        ([[1], [1, 2]], "Mine.score must return an array of numbers, not list"),
    ],
)
def test_bad_scores_name_her_class(returned, said):
    model = OwnRecommender(Entry.of(recommender(score=lambda self, histories: returned)))
    with pytest.raises(StyleRecError, match=said):
        model.fit(CLICKS).score(CLICKS.matrix)


@pytest.mark.parametrize("form", [sparse.csr_array, lambda x: torch.tensor(x, requires_grad=True)])
def test_scores_may_be_sparse_or_a_tensor(form):
    entry = Entry.of(recommender(score=lambda self, histories: form(2 * histories.toarray())))
    assert OwnRecommender(entry).fit(CLICKS).score(CLICKS.matrix).tolist() == [[2, 2, 0], [2, 0, 0]]


def test_she_cannot_spoil_the_split_and_need_not_be_picklable():
    def fit(self, clicks):
        clicks.matrix.data[:], self.lock = 9, threading.Lock()

    def score(self, histories):
        return histories.toarray() / histories.sum(axis=1)[:, None]  # NaN for an empty history

    model = cached(OwnRecommender(Entry.of(recommender(fit, score=score))).fit, CLICKS)
    histories = CLICKS.of(pd.Index(["a", "a stranger"])).matrix
    assert cached(model.score, histories).tolist() == [[0.5, 0.5, 0], [2, 1, 0]]
    assert set(CLICKS.matrix.data) == {1}


def test_her_class_is_a_choice_of_export_only_once_it_is_entered(root):
    project = Project(root)
    chapters, given = project.chapters(["1"]), {"export_model": "Mine"}
    assert project.settings(chapters, "book", given | {"models": "mine.py:Mine"})
    with pytest.raises(StyleRecError, match="no export_model named 'Mine'"):
        project.settings(chapters, "book", given)


def test_a_parameter_given_twice_is_refused(capsys):
    with pytest.raises(SystemExit):
        main(["run", "6", "-p", "rank", "10", "-p", "rank", "20"])
    assert "-p rank is given twice" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "kind", "arguments"),
    [(IALS, "recommender", {"factors": 4}), (ExpandedBM25, "matcher", {}), (RidgeHead, "head", {})],
)
def test_the_librarys_own_keep_the_contract(model, kind, arguments):
    assert len(check_model(model, kind, **arguments)) >= 4


def noise(self, clicks):
    self.noise = np.random.default_rng().random(len(clicks.items))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("kind", "methods", "said"),
    [
        ("recommender", {"fit": noise, "score": lambda s, h: h + s.noise}, "fitted again"),
        ("recommender", {"score": lambda s, h: h - h.mean(axis=0)}, "in the batch"),
        ("recommender", {"score": lambda s, h: h / (120 - h.sum(axis=1))[:, None]}, "every item"),
        (
            "matcher",
            {"score": lambda s, p: [[1 / len(r)] * len(p.items) for r in p.requests]},
            "an empty request. Mine.score raised ZeroDivisionError",
        ),
        ("head", {"predict": lambda s, x: np.full((len(x[0]), 5), 0.2)}, "logarithms of shares"),
    ],
)
def test_the_suite_catches_a_broken_promise(kind, methods, said):
    with pytest.raises(StyleRecError, match=said) as caught:
        check_model(recommender(**methods), kind)
    assert str(caught.value).count("Mine must") == 1
