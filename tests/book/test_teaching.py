"""The students' notebooks, and the glossary's links."""

import re

import jupytext
import nbformat
import pytest

from stylerec.book.runner import glossary
from stylerec.book.runner.cli import main
from stylerec.book.runner.project import Project, has_tag


def test_students_get_every_stub_and_hint_and_no_solution(root, tmp_path):
    main(["new", str(tmp_path / "class"), "--student"])
    for chapter in Project(root).chapters():
        solutions = [cell.source for cell in chapter.notebook.cells if has_tag(cell, "hide-cell")]
        for suffix in (".py", ".ipynb"):
            cells = jupytext.read(tmp_path / "class/notebooks" / f"{chapter.name}{suffix}").cells
            text = "\n".join(cell.source for cell in cells)
            assert not any(source in text for source in solutions)
            blanks = text.count("\ncheck(") + text.count("Your experiment goes here")
            assert blanks == text.count("<summary>Hint") == len(solutions)
            links = re.findall(r"\]\((\.\./.*?)[#)]", text)
            assert all((tmp_path / "class/notebooks" / link).exists() for link in links)
    with pytest.raises(SystemExit, match="already holds something"):
        main(["new", str(tmp_path / "class"), "--student"])


def test_only_a_terms_first_use_in_prose_is_linked():
    before = "# An epoch\n`epoch` [epoch](a.md) $epoch$ sub-epoch\n| epoch |\n"
    before += "**Epochs**, epoch, a learning\nrate"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(before)])
    glossary.link_first_uses(notebook, ["epoch", "learning rate"])
    after = before.replace("Epochs", "{term}`Epochs <epoch>`")
    after = after.replace("learning\nrate", "{term}`learning rate <learning rate>`")
    assert notebook.cells[0].source == after
