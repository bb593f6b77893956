"""`stylerec compare`, and the files that each run leaves for it."""

import json
import shutil
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from stylerec.book.runner.cli import main
from stylerec.chapters import Settings, dpp
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of
from stylerec.data import read_folder

SCORES = np.random.default_rng(0).normal(size=(3, 400))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(folder, models, metric="mpr", cases="these", **parameters):
    results = Results(Settings(data="boutique", output_dir=folder, **parameters))
    results.cases["boutique"] = cases
    for model, runs in models.items():
        results.add("boutique", model, metric, runs)
    results.save(folder)


def compare(words):
    main(f"compare {words} --out gaps.csv".split())
    return pd.read_csv("gaps.csv")


@pytest.mark.parametrize(("metric", "better"), [("mpr", "B"), ("kl", "A")])
def test_a_small_gain_on_noisy_cases_is_found_by_pairing(metric, better):
    a, b = 10 * SCORES[0], 10 * SCORES[0] + 0.2 + SCORES[1:]  # B has two seeds
    save("a/06_dpp", {"moved": a, "same": a, "noise": a}, metric)
    save("b/06_dpp", {"moved": b, "same": a, "noise": a[::-1]}, metric)
    found = compare("a b").set_index("model A")
    assert found["better"].to_dict() == {
        "moved": better,
        "same": "identical",
        "noise": "cannot tell",
    }
    students = stats.ttest_rel(b.mean(axis=0), a).confidence_interval()
    assert found.loc["moved", ["low", "high"]].tolist() == pytest.approx(students, abs=0.01)
    assert found.loc["moved", "B - A"] == pytest.approx(b.mean() - a.mean(), rel=1e-5)


def test_what_differed_is_listed_and_two_models_can_be_paired(capsys):
    save("a", {"dpp": SCORES[0]}, rank=10, steps=5)
    save("b", {"dpp": SCORES[0], "Mine": SCORES[0] + 1}, rank=20, steps=5)
    record = json.loads(Path("b/run.json").read_text())
    record["versions"]["numpy"], record["code"]["stylerec.dpp.kernel"] = "1.0", "another"
    Path("b/run.json").write_text(json.dumps(record))
    for name in "ab":
        page = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(name)])
        nbformat.write(page, f"{name}/{name}.ipynb")
    compare("a b")
    assert capsys.readouterr().out.splitlines()[1:6] == [
        "  Parameters: rank 10 -> 20",
        "  Data: the same",
        "  Code: stylerec.dpp.kernel changed; the notebook changed",
        f"  Versions: numpy '{np.__version__}' -> '1.0'",
        "Only in B: Mine on boutique. To set two models side by side, use --pair.",
    ]
    assert compare("a b --pair dpp Mine")[["model B", "B - A"]].values.tolist() == [["Mine", 1]]


def test_real_runs_are_compared_only_on_the_same_test_cases(shop_folder, settings_of, capsys):
    def run(folder, **changes):
        settings = settings_of("6", data="shop", models="mine.py:Sales", **changes)
        results = Results(settings)
        dpp.compare(dpp.prepare(read_folder(Path("shop")), settings), results, ["popularity"])
        results.save(folder)

    shutil.copytree(shop_folder, "shop")
    shutil.copy(Path(__file__).with_name("mine.py"), ".")
    run("a"), run("other", seed=1)
    with pytest.raises(SystemExit, match=r"(?s)different test cases.*seed 0 -> 1"):
        compare("a other")

    Path("mine.py").write_text(Path("mine.py").read_text().replace("sign=1", "sign=-1"))
    Path("shop/items.csv").write_text(Path("shop/items.csv").read_text() + "\n")
    run("b")
    found = compare("a b --metric mpr").set_index("model A")
    assert found["better"].to_dict() == {"popularity": "identical", "Sales": "A"}
    assert "  Data: shop changed\n  Code: mine.py changed\n" in capsys.readouterr().out


def test_any_change_to_the_cases_changes_their_digest():
    right = np.eye(2)
    digest = digest_of("ab", "xy", right)
    assert digest == digest_of("ab", "xy", sparse.csr_array(right.astype("float32")))
    others = [("ba", "xy", right), ("ab", "xz", right), ("ab", "xy", right[::-1])]
    assert digest not in {digest_of(*other) for other in [*others, ("ab", "xy", right / 2)]}


def test_where_the_cases_are_unknown_any_change_of_parameter_is_refused():
    for folder, seed in {"a": 0, "b": 0, "c": 1}.items():
        save(folder, {"m": SCORES[0]}, cases="", seed=seed)
    assert len(compare("a b")) == 1
    with pytest.raises(SystemExit, match="different test cases"):
        compare("a c")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("a nowhere", "nowhere holds no run.json"),
        ("a/one damaged", "no readable run.json and cases.parquet"),
        ("a damaged", "no chapter in common"),
        ("a a --pair m n", "no model in that run named 'n'"),
        ("a a --metric mrp", "Did you mean mpr"),
        ("a a", "gaps.csv is not from compare"),
    ],
)
def test_a_slip_is_refused(words, said):
    save("a/one", {"m": SCORES[0]})
    shutil.copytree("a/one", "damaged")
    for name in ("damaged/cases.parquet", "gaps.csv"):
        Path(name).write_text("hers")
    with pytest.raises(SystemExit, match=said):
        compare(words)
    assert Path("gaps.csv").read_text() == "hers"
