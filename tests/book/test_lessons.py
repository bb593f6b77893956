"""The rules for a chapter's `build` cells, and the tables that they start from."""

import ast
import builtins
import symtable
from dataclasses import replace
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from stylerec.book.runner.project import Project, has_tag
from stylerec.chapters import lessons

CHAPTERS = Project(Path(__file__).parents[2]).chapters()
LESSONS = [
    c
    for c in CHAPTERS
    if not c.is_companion and c.name[:2] in ("00", "01", "03", "04", "05", "06", "07")
]
LONGEST = 22  # lines, blank ones included


def globals_of(source):
    """The top-level names that a cell reads, and those that it sets."""
    tables, reads = [top := symtable.symtable(source, "cell", "exec")], set()
    for table in tables:
        tables += table.get_children()
        reads |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return reads, {s.get_name() for s in top.get_symbols() if s.is_assigned() or s.is_imported()}


def faults(cells):
    """A build cell may read only what the parameters, a `data` cell or other build cells set."""
    known, ours, found = set(dir(builtins)), set(), []
    for cell in [cell for cell in cells if cell.cell_type == "code"]:
        (reads, sets), tags = globals_of(cell.source), set(cell.metadata.get("tags", []))
        imports = [n for n in ast.walk(ast.parse(cell.source)) if isinstance(n, ast.ImportFrom)]
        ours |= {a.asname or a.name for n in imports if "stylerec" in n.module for a in n.names}
        if tags & {"build", "data", "check"} and len(tags) > 1:
            found.append("it is folded")
        if "build" in tags:
            found += ["it is long"] * (len(cell.source.splitlines()) > LONGEST)
            found += ["it imports stylerec"] * ("stylerec" in cell.source)
            found += [f"it uses {name}" for name in (reads - sets - known) | (reads & ours)]
        known = known | sets if tags & {"build", "data", "parameters"} else known - sets
    return found


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_build_cells_are_open_short_and_free_of_the_library(chapter):
    assert faults(chapter.notebook.cells) == []


@pytest.mark.parametrize(
    ("source", "tags", "fault"),
    [
        ("x = 1", ["hide-input"], "it is folded"),
        ("x = 1\n" * 30, [], "it is long"),
        ("import stylerec", [], "it imports stylerec"),
        ("def f():\n    return EASE()", [], "it uses EASE"),
        ("print(model)", [], "it uses model"),
    ],
)
def test_the_rules_catch_a_bad_cell(source, tags, fault):
    setup = nbformat.v4.new_code_cell("from stylerec.baselines import EASE\nmodel = EASE()")
    cell = nbformat.v4.new_code_cell(source, metadata={"tags": ["build", *tags]})
    assert faults([setup, cell]) == [fault]


@pytest.mark.parametrize("chapter", LESSONS, ids=lambda chapter: chapter.name)
def test_a_lesson_builds_and_checks_in_few_words(chapter):
    cells = chapter.notebook.cells
    assert sum(has_tag(cell, "build") for cell in cells) >= 8
    checks = [cell.source for cell in cells if has_tag(cell, "check")]
    assert checks and all("np.testing.assert" in source for source in checks)
    prose = " ".join(cell.source for cell in cells if cell.cell_type == "markdown")
    assert sum(word[0].isalpha() for word in prose.split()) < 4000


def test_a_shop_without_dates_learns_on_the_boutique_and_is_told(boutique):
    shop = boutique.shop
    undated = shop["interactions"].drop(columns="timestamp")
    mine = replace(shop, name="mine", tables=shop.tables | {"interactions": undated})
    assert lessons.clicks(mine).shop is mine
    lesson = lessons.order_lines(mine)
    assert lesson.shop.name == "boutique" and "stands in for mine" in lesson.note


def test_a_large_shops_lesson_is_bounded_and_keeps_whole_customers(boutique, monkeypatch):
    monkeypatch.setattr(lessons, "MOST_ROWS", 10_000)
    lesson, whole = lessons.clicks(boutique.shop), boutique.shop["interactions"]
    assert 9000 < len(lesson.table) <= 10_000 and f"of its {len(whole):,} rows" in lesson.note
    sizes = lesson.table["user_id"].value_counts().sort_index()
    pd.testing.assert_series_equal(sizes, whole["user_id"].value_counts()[sizes.index])
