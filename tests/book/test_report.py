"""From a raw export to the page, as a shop's data lead would go."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from stylerec.book.report.sections import describe
from stylerec.book.report.writing import Report
from stylerec.book.runner.cli import main
from stylerec.chapters import Settings, dpp
from stylerec.chapters.decisions import Decision
from stylerec.chapters.jobs import JOBS, Rivals
from stylerec.chapters.results import Results
from stylerec.data import write_folder
from stylerec.data.boutique import simulate
from stylerec.data.catalogue import BUILT_IN
from stylerec.saving import load_model

MAPPING = """
items: {file: orders.csv, item_id: SKU, title: Name}
interactions: {file: orders.csv, user_id: Buyer, item_id: SKU, timestamp: Paid, quantity: Qty}
baskets: {file: orders.csv, basket_id: Order, item_id: SKU, quantity: Qty}
"""
MINE = """
class Mine:
    def fit(self, clicks): pass
    def score(self, histories):  # it knows the planted appeal of each item to each history
        from stylerec.data.boutique import simulate
        made = simulate(3, 120, 250)
        return histories @ (made.liking.T @ made.liking / made.liking.sum(axis=0)[:, None])
"""


@pytest.fixture(scope="module")
def made():
    return simulate(seed=3, n_items=120, n_users=250)


@pytest.fixture
def report(tmp_path, monkeypatch, save_encoder):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", "")  # the command sets it, and this restores it
    small = ["-p", "epochs", "2", "-p", "steps", "20", "-p", "encoder", str(save_encoder("bert"))]
    return lambda *more: main(
        ["report", str(tmp_path / "my shop"), "--out", str(tmp_path / "out"), *small, *more]
    )


def page_in(folder):
    text = (folder / "out" / "index.html").read_text()
    page = BeautifulSoup(text, "html.parser")
    assert str(folder.parent) not in text and not [name for name in BUILT_IN if name in page.text]
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]")) and not page.script
    for link in [tag["href"] for tag in page.select("a")]:
        assert page.find(id=link[1:]) if link[0] == "#" else (folder / "out" / link).is_file()
    return page


def test_an_order_export_becomes_a_page_though_a_job_fails(
    made, tmp_path, report, monkeypatch, capsys
):
    log = made.shop["interactions"]
    orders = log.set_axis(["Buyer", "SKU", "Paid", "Order"], axis=1).assign(Qty=1)
    orders["Order"] = log["user_id"] + log["timestamp"].dt.strftime("%j")
    orders["Name"] = log["item_id"].map(made.shop.titles()) + " <script>$5</script>"
    orders.loc[orders.index[-1], "Qty"] = -1
    (folder := tmp_path / "my shop").mkdir()
    orders.to_csv(folder / "orders.csv", index=False)
    (folder / "shop.yml").write_text(MAPPING)
    monkeypatch.setattr(dpp, "compare", lambda *_: (folder / "deep" / "gone.bin").read_bytes())
    with pytest.raises(SystemExit, match="the page says why: Completing carts"):
        report()
    page, out = page_in(tmp_path), tmp_path / "out"
    assert "[2/7] Lists for customers" in capsys.readouterr().out
    assert "<script>$5</script>" in page.text and "FileNotFoundError" in page.text
    assert "the items' column styles" in page.text and "request and item_id" in page.text
    job, advice, _, file = (next(cell.stripped_strings) for cell in page.select("#summary td")[:4])
    assert job == "Lists for customers" and advice.startswith("Ship") and "popularity" not in advice
    assert len(pd.read_csv(out / file)) == 250 * 20
    assert all((out / c / "recommendations.csv").exists() for c in ("01_baselines", "03_scr"))
    store = load_model(out / "07_storefront")
    assert (
        f"Ship {store.models['lists']}" == advice
        and len(store.recommend("u007", request="red")) == 6
    )


def test_a_full_folder_gets_every_job_and_its_own_model(made, tmp_path, report, tiny_dinov2):
    write_folder(made.shop, tmp_path / "my shop")
    (tmp_path / "mine.py").write_text(MINE)
    network = ["-p", "backbone", str(tiny_dinov2), "-p", "picture_size", "28"]
    report(*network, "-p", "models", f"{tmp_path}/mine.py:Mine")
    page = page_in(tmp_path)
    assert len(page.select("#summary td a[href^='#']")) == 7 and page.select("img")
    assert [cell.text for cell in page.select("details td")].count("Mine") == 2
    assert "What was skipped" not in page.text and page.text.count("in each arm") >= 3
    assert load_model(tmp_path / "out" / "07_storefront").models.keys() == JOBS.keys()


def test_a_faulty_table_is_named_and_nothing_of_hers_is_replaced(root, tmp_path, report):
    folder = (root / "data" / "example-shop").copy(tmp_path / "my shop")
    (folder / "baskets.csv").write_text("basket_id,item_id\n,d002")
    with pytest.raises(SystemExit, match="baskets"):
        report()
    assert "row 2, column basket_id" in (text := page_in(tmp_path).text) and "Too little" in text
    (page := tmp_path / "out" / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="would be lost"):
        report()
    with pytest.raises(SystemExit, match="Did you mean seed"):
        report("-p", "sed", "1")
    assert page.read_text() == "mine"


@pytest.mark.parametrize(
    "path",
    ["'/mnt/a b/x/f.csv'", r"'C:\Users\a b\f.csv'", "`/srv/x/f.csv`", "(file:///srv/x/f.csv)"],
)
def test_a_message_keeps_only_a_files_name(path, tmp_path):
    said = Report(tmp_path, Settings(), print).without_paths(
        f"No {path} for 01/02/2024 and/or 1/2."
    )
    assert said == f"No {path[0]}f.csv{path[-1]} for 01/02/2024 and/or 1/2."


def decided(validation, test):
    results = Results()
    for name, cases in test.items():
        results.add("s", name, "precision@10", cases)
    shop = SimpleNamespace(name="s", tables={})
    return Decision(JOBS["carts"], shop, Rivals(validation, "popularity", None), results, None, 0)


def test_the_cheapest_tie_on_validation_ships_whatever_the_test_says():
    def hits(count, shift=0):
        return np.roll(np.arange(1000) < count, shift).astype(float)

    validation = {"popularity": hits(100), "ease": hits(300), "ours": hits(305, 500)}
    decision = decided(validation, {"popularity": hits(100), "ease": hits(200), "ours": hits(900)})
    assert decision.winner() == "ours" and decision.ties() == ["ease", "ours"]
    assert decision.gain.value == pytest.approx(0.1)
    assert decision.test_size() == 201  # 2 × 2.8² × 0.15 × 0.85 / 0.1², rounded up
    assert describe("carts", decision).advice == "Ship ease"
    unlucky = decided(
        validation, {"popularity": hits(100), "ease": hits(101, 500), "ours": hits(9)}
    )
    assert describe("carts", unlucky).advice == "Keep best-sellers"
