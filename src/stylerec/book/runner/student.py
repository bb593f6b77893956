"""The students' copy of the notebooks: the stubs, hints and checks, without the solutions."""

import shutil
from copy import deepcopy
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from stylerec.book.runner.project import Chapter, Project, has_tag
from stylerec.files import require_empty


def without_solutions(chapter: Chapter) -> NotebookNode:
    """An experiment has no stub, so a blank cell takes its solution's place."""
    notebook, has_stub = deepcopy(chapter.notebook), False
    cells, notebook.cells = notebook.cells, []
    for cell in cells:
        if not has_tag(cell, "hide-cell"):
            notebook.cells.append(cell)
        elif not has_stub:
            notebook.cells.append(new_code_cell("# Your experiment goes here."))
        if cell.cell_type == "code":
            has_stub = has_tag(cell, "exercise")
    return notebook


def write_for_students(project: Project, target: Path) -> None:
    """The notebooks, and the appendix that they link to. The executed pages hold solutions."""
    require_empty(target)
    shutil.copytree(project.root / "book" / "appendix", target / "book" / "appendix")
    (target / "notebooks").mkdir()
    for chapter in project.chapters():
        notebook = without_solutions(chapter)
        for path in Chapter(target, chapter.name).pair:
            jupytext.write(notebook, path)
