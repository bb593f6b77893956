"""The students' notebooks, their marks, and the glossary."""

import re

import jupytext
import nbformat
import pandas as pd
import papermill
import pytest

from stylerec.book import chapter as first_call
from stylerec.book.runner import glossary, grade
from stylerec.book.runner.cli import main
from stylerec.book.runner.project import Project, has_tag
from stylerec.errors import StyleRecError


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


def test_students_get_the_teachers_notebooks_and_run_their_own(book, monkeypatch):
    with (book / "notebooks/01_tiny.py").open("a") as script:
        script.write('\n# %% tags=["hide-cell"]\nprint("the answer")\n')
    main(["new", "class", "--student"])
    monkeypatch.chdir("class")
    main(["run", "1"])
    page = (book / "class/outputs/01_tiny/01_tiny.ipynb").read_text()
    assert "A tiny chapter" in page and "Your experiment" in page and "the answer" not in page


def test_running_all_and_saving_leaves_the_book_up_to_date(book):
    main(["run", "--publish"])
    path = book / "notebooks/01_tiny.ipynb"
    notebook = papermill.execute_notebook(path, None, {"output_dir": "."}, progress_bar=False)
    notebook.metadata.kernelspec.display_name = "Python 3 (ipykernel)"  # as JupyterLab saves it
    nbformat.write(notebook, path)
    main(["status"])
    path.write_text(path.read_text().replace("int = 2", "int = 3"))
    with pytest.raises(SystemExit, match="keeps its published page") as caught:
        main(["status"])
    assert "make book" not in str(caught.value)


def test_one_setting_takes_the_demo_preset(book, capsys):
    (book / "notebooks/presets/demo.yml").write_text("all: {data: boutique}\n01_tiny: {epochs: 1}")
    cell = 'data: str\ndevice: str\nepochs: int\noutput_dir: str = "outputs/01_tiny"'
    names = {"In": [cell], "data": "demo", "device": "cpu", "epochs": 9, "output_dir": "out"}
    first_call.start(names)
    assert (names["data"], names["epochs"]) == ("boutique", 1)
    assert "epochs = 1" in capsys.readouterr().out
    project = Project(book)
    (settings,) = project.settings(project.chapters(), "book", {"data": "demo"}).values()
    assert settings == {"data": "boutique", "epochs": 1}


def test_a_folder_is_found_beside_the_notebooks_or_the_error_says_where(book, monkeypatch):
    (book / "my-shop").mkdir()
    monkeypatch.chdir("notebooks")

    def start(data):
        names = {
            "In": ["data: str\ndevice: str\noutput_dir: str"],
            "device": "cpu",
            "output_dir": "o",
        }
        return first_call.start(names | {"data": data}).settings.data

    assert start("my-shop, boutique") == "../my-shop,boutique"
    with pytest.raises(StyleRecError, match=re.escape(f"in {book / 'notebooks'} and in {book}.")):
        start("my-shpo")


def test_every_solution_passes_and_no_stub_does(root, tmp_path):
    main(["new", str(tmp_path / "in" / "=idle"), "--student"])
    (tmp_path / "in" / "keen").mkdir()
    for chapter in Project(root).chapters():
        jupytext.write(chapter.notebook, tmp_path / "in" / "keen" / chapter.page.name)
    main(command := ["grade", str(tmp_path / "in"), "--out", str(tmp_path / "marks.csv")])
    marks = pd.read_csv(tmp_path / "marks.csv", index_col="student")
    assert marks["passed"].to_dict() == {"'=idle": 0, "keen": len(grade.CASES)}
    assert set(marks.iloc[0, 1:]) == {"not written"}
    with pytest.raises(SystemExit, match="already exists"):
        main(command)


def test_a_bad_notebook_costs_only_its_own_marks(root, tmp_path, monkeypatch, capsys):
    cells = Project(root).chapters(["0"])[0].notebook.cells
    right = next(cell.source for cell in cells if has_tag(cell, "hide-cell"))
    handed_in = {
        "ann": [
            "%matplotlib inline\nimport numpy as np",
            right,
            "import os; os._exit(1)\ncheck(inject)",
        ],
        "bob": ["import numpy as np", right.replace("dcg / idcg", "dcg")],
        "cat": ["def ndcg_at_k(:\ncheck(ndcg_at_k)"],
        "dan": ["while True: pass\ncheck(ndcg_at_k)"],
    }
    for name, sources in handed_in.items():
        notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, sources)])
        nbformat.write(notebook, tmp_path / f"{name}.ipynb")
    (tmp_path / "eve.ipynb").write_text("{")
    monkeypatch.setattr(grade, "SECONDS", 8)
    main(["grade", str(tmp_path)])
    table, notes = capsys.readouterr()
    assert [" ".join(line.split()) for line in table.splitlines()[1:]] == [
        "ann 1 passed did not finish",
        "bob 0 failed missing",
        "cat 0 failed missing",
        "dan 0 did not finish missing",
        "eve 0 missing missing",
    ]
    assert "executes the code" in notes and "eve.ipynb is not a valid notebook" in notes


# These are bold for emphasis, or name a column, an event or a page's own furniture.
NOT_TERMS = (
    "red whole simulated verdict parameters hearts picks session_time age event occasion quiz "
)
NOT_TERMS += (
    "ratings score target taste training pairs height positives pad offline variational place"
)


def test_every_term_that_a_lesson_introduces_is_in_the_glossary(root):
    def stems(text):
        return {word[:4] for word in re.findall(r"[^\W\d]{3,}", text.casefold())}

    text = (root / "book/appendix/glossary.md").read_text()
    entries = [stems(entry.partition("\n  ")[0]) for entry in text.split("\n\n")]
    entries += map(stems, re.findall(r"\*(.+?)\*", text) + NOT_TERMS.split())
    cells = [
        cell for c in Project(root).chapters() if not c.is_companion for cell in c.notebook.cells
    ]
    prose = "\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    bold = re.findall(r"\*\*(.+?)\*\*", prose, re.S)
    terms = {
        term for term in bold if term[-1] not in ".,:" and not term.startswith(("You ", "Try "))
    }
    assert len(terms) > 100
    assert {term for term in terms if not any(stems(term) <= entry for entry in entries)} == set()


def test_a_link_to_the_primer_names_a_section_that_it_has(root):
    headings = re.findall(r"(?m)^## (.*)", (root / "book/appendix/maths.md").read_text())
    files = [*root.glob("notebooks/*.py"), root / "book/appendix/glossary.md"]
    links = {link for file in files for link in re.findall(r"maths\.md(.*?)\)", file.read_text())}
    assert links and links <= {"#" + heading.lower().replace(" ", "-") for heading in headings}


def test_only_a_terms_first_use_in_prose_is_linked():
    before = "# An epoch\n`epoch` [epoch](a.md) $epoch$ sub-epoch\n| epoch |\n"
    before += "**Epochs**, epoch, a learning\nrate"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell(before)])
    glossary.link_first_uses(notebook, ["epoch", "learning rate"])
    after = before.replace("Epochs", "{term}`Epochs <epoch>`")
    after = after.replace("learning\nrate", "{term}`learning rate <learning rate>`")
    assert notebook.cells[0].source == after
