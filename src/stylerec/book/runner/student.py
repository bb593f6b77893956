"""The students' copy of the notebooks: the stubs, hints and checks, without the solutions."""

import re
import shutil
from copy import deepcopy
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from stylerec.book.runner.project import BUILD_LEFTOVERS, Chapter, Project, has_tag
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
            cell.outputs, cell.execution_count = [], None  # the teacher's may hold answers
            has_stub = has_tag(cell, "exercise")
    return notebook


def write_for_students(project: Project, target: Path) -> None:
    """A book that `stylerec run` finds, less the executed pages, since they hold the solutions."""
    require_empty(target)
    chapters = project.chapters()
    for chapter in chapters:
        chapter.require_one_edit()
    for name in ("book/appendix", "notebooks/presets"):
        shutil.copytree(project.root / name, target / name, ignore=BUILD_LEFTOVERS)
    for name in ("book/_toc.yml", "book/get.md", "_config.yml"):
        if (project.root / name).exists():
            shutil.copy(project.root / name, target / name)
    for page in target.glob("book/appendix/*.md"):
        text = re.sub(r"\]\(\.\./(?=\w+\.ipynb)", "](../../notebooks/", page.read_text("utf-8"))
        page.write_text(text, "utf-8")
    for chapter in chapters:
        notebook = without_solutions(chapter)
        for path in Chapter(target, chapter.name).pair:
            jupytext.write(notebook, path)
