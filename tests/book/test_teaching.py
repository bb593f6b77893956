"""The students' notebooks, and the glossary's links."""

import re

import jupytext
import nbformat
import numpy as np
import pytest

from stylerec.book import exercises, page
from stylerec.book.runner import glossary
from stylerec.book.runner.cli import main
from stylerec.book.runner.project import Project, has_tag


def test_students_get_a_check_for_each_solution_and_no_solution(root, tmp_path):
    main(["new", str(tmp_path / "class"), "--student"])
    for chapter in Project(root).chapters():
        solutions = [cell.source for cell in chapter.notebook.cells if has_tag(cell, "hide-cell")]
        assert all(re.search(r"^\s*answer = ", source, re.M) for source in solutions)
        for suffix in (".py", ".ipynb"):
            cells = jupytext.read(tmp_path / "class/notebooks" / f"{chapter.name}{suffix}").cells
            text = "\n".join(cell.source for cell in cells)
            assert not any(source in text for source in solutions)
            assert text.count(f'check("{chapter.name}", ') == len(solutions)
            links = re.findall(r"\]\((\.\./.*?)[#)]", text)
            assert all((tmp_path / "class/notebooks" / link).exists() for link in links)
    with pytest.raises(SystemExit, match="already holds something"):
        main(["new", str(tmp_path / "class"), "--student"])


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (0.5, "right."),
        (0.495, "right."),
        (0.45, "not yet."),
        (50, "not a percentage."),
        ("half", "should be 1 number."),
        ([0.5, 0.5], "should be 1 number."),
        (None, "not yet."),
        (..., "with your result."),
    ],
)
def test_a_check_judges_an_answer_and_changes_no_variable(answer, said, capsys):
    variables = {"np": np, "page": page, "answer": answer}
    exercises.check("00_start", 1, answer, variables)
    assert f"{said}'" in capsys.readouterr().out and variables["answer"] is answer


def test_only_a_terms_first_use_in_prose_is_linked():
    before = "# An epoch\n`epoch` [epoch](a.md) $epoch$ sub-epoch\n| epoch |\n"
    before += "**Epochs**, epoch, a learning\nrate"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(before)])
    glossary.link_first_uses(notebook, ["epoch", "learning rate"])
    after = before.replace("Epochs", "{term}`Epochs <epoch>`")
    after = after.replace("learning\nrate", "{term}`learning rate <learning rate>`")
    assert notebook.cells[0].source == after
