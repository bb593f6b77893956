"""The students' copy of the notebooks: a blank and a check in place of each solution."""

import shutil
from copy import deepcopy
from pathlib import Path

import jupytext
from nbformat import NotebookNode

from stylerec.book.runner.project import Chapter, Project, has_tag
from stylerec.files import require_empty

BLANK = """\
from stylerec.book.exercises import check

answer = ...  # your work goes here
check("{chapter}", {number}, answer, globals())"""


def without_solutions(chapter: Chapter) -> NotebookNode:
    notebook = deepcopy(chapter.notebook)
    solutions = [cell for cell in notebook.cells if has_tag(cell, "hide-cell")]
    for number, cell in enumerate(solutions, start=1):
        cell.source, cell.metadata = BLANK.format(chapter=chapter.name, number=number), {}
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
