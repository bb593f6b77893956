"""Nothing that a reader made, and nothing published, is replaced unasked."""

import shutil

import jupytext
import papermill
import pytest

from stylerec.book import chapter
from stylerec.book.runner.cli import main
from stylerec.errors import StyleRecError

MAKE_BOOK = "run --stale --publish --out outputs/book"


def run(line):
    main(line.split())


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def change(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def pair(book):
    run(MAKE_BOOK)
    return [book / "notebooks" / f"01_tiny.{suffix}" for suffix in ("py", "ipynb")]


def test_a_shops_results_give_way_only_to_the_same_folder(book):
    for shop in ("a/shop", "b/shop"):
        (book / shop).mkdir(parents=True)
    run("run -p data a/shop")
    before = snapshot(book / "outputs" / "01_tiny")
    for other in (
        "--preset demo",
        "-p data b/shop",
        "-p data boutique,a/shop",
        "--stale --publish",
    ):
        with pytest.raises(SystemExit, match="holds the results of the folder shop"):
            run(f"run {other}")
    run(MAKE_BOOK)
    assert snapshot(book / "outputs" / "01_tiny") == before
    run(f"run -p data {book}/a/shop/ -p epochs 3")
    assert snapshot(book / "outputs" / "01_tiny") != before


def test_a_notebook_run_by_hand_keeps_them_too_even_unmarked(book):
    (book / "shop").mkdir()
    (book / "out").mkdir()
    (book / "out" / "metrics.csv").write_text("dataset,model\nshop,ours")

    def start(data):
        cell = 'data: str = ""\ndevice: str = ""\noutput_dir: str = ""'
        return chapter.start({"In": [cell], "data": data, "device": "cpu", "output_dir": "out"})

    for _ in ("known by name alone", "marked"):
        with pytest.raises(StyleRecError, match="results of the folder shop"):
            start("boutique")
        start("shop").save("out")


@pytest.mark.parametrize(
    ("old", "new", "was_run"), [("int = 2", "int = 3", False), ("noise", "hum", True)]
)
def test_trying_things_changes_no_published_page_until_it_is_named(
    book, pair, old, new, was_run, capsys
):
    before = snapshot(book / "book")
    for path in pair:
        change(path, old, new)
    if was_run:
        papermill.execute_notebook(pair[1], pair[1], {"output_dir": "."}, progress_bar=False)
    run(MAKE_BOOK)
    assert (
        snapshot(book / "book") == before and "keeps its published page" in capsys.readouterr().out
    )
    run("run 1 --stale --publish")
    assert new in (book / "book" / "01_tiny.ipynb").read_text()
    run("status")


def test_a_duplicated_notebook_can_be_run_but_is_no_part_of_the_book(book, pair):
    before = snapshot(book / "book")
    for path in pair:
        shutil.copy(path, path.with_stem("01_tiny-Copy1"))
    for line in (MAKE_BOOK, "status", "run 01_tiny-Copy1"):
        run(line)
    with pytest.raises(SystemExit, match=r"_toc\.yml"):
        run("run 01_tiny-Copy1 --publish")
    assert snapshot(book / "book") == before


def test_two_different_edits_of_a_pair_stop_the_book(book, pair):
    change(pair[0], "A tiny", "A small")
    change(pair[1], "Training", "Learning")
    before = snapshot(book)
    with pytest.raises(SystemExit, match=r"01_tiny\.py and notebooks/01_tiny\.ipynb have both"):
        run(MAKE_BOOK)
    assert snapshot(book) == before


@pytest.mark.parametrize("edited", [0, 1])
def test_one_edit_is_kept_even_if_the_other_file_is_newer(book, pair, edited):
    change(pair[edited], "A tiny", "A small")
    pair[1 - edited].touch()
    run(MAKE_BOOK)
    for path in (*pair, book / "book" / "01_tiny.ipynb"):
        assert "A small" in jupytext.read(path).cells[0].source


def test_papermill_in_place_leaves_no_parameters_on_the_page(book, pair):
    before = snapshot(book / "book")
    papermill.execute_notebook(
        pair[1], pair[1], {"epochs": 9, "output_dir": "."}, progress_bar=False
    )
    run(MAKE_BOOK)
    run("status")
    assert snapshot(book / "book") == before
