"""A published page is today's prose plus the outputs of a run whose fingerprint still holds."""

import hashlib
import json
import shutil
from collections.abc import Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any

import nbformat
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode
from papermill.translators import PythonTranslator

from stylerec.book.parameters import Value
from stylerec.book.runner.project import Chapter, has_tag
from stylerec.chapters import Settings, entries
from stylerec.chapters.fingerprints import code_digest, read_package
from stylerec.data.catalogue import data_digests
from stylerec.errors import StyleRecError
from stylerec.files import replacing

RESULT_FILES = ("metrics.csv", "verdicts.csv")
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}


def code_cells(notebook: NotebookNode) -> list[NotebookNode]:
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")
    return [cell for cell in cells if not has_tag(cell, "injected-parameters")]


def fingerprint(chapter: Chapter, settings: Mapping[str, Value]) -> str:
    """A digest of what decides a chapter's outputs: code, parameters, data and library code.

    A companion's covers its own code and parameters alone.
    """
    values = chapter.values(settings)
    to_python = TransformerManager().transform_cell  # a reader's cell may hold %magic
    cells = [to_python(cell.source) for cell in code_cells(chapter.notebook)]
    try:
        # The `pass` marks where each cell ends, since outputs belong to cells.
        code = code_digest("\npass\n".join(cells), {} if chapter.is_companion else read_package())
    except SyntaxError as error:
        where = (error.text or "").strip()
        raise StyleRecError(
            f"{chapter.name} has a syntax error at `{where}`: {error.msg}"
        ) from None
    data = [] if chapter.is_companion else data_digests(str(values["data"]))
    data += [d for entry in entries.entries(Settings(**values)) for d in entry.sources.values()]
    return hashlib.sha256(json.dumps([code, sorted(values.items()), data]).encode()).hexdigest()


def compose(chapter: Chapter, executed: NotebookNode, record: Mapping[str, Any]) -> NotebookNode:
    """The chapter's cells with the outputs of `executed`, less progress bars and warnings."""
    page = nbformat.v4.new_notebook(cells=deepcopy(chapter.notebook.cells))
    page.metadata.update(
        kernelspec=KERNEL,  # not the notebook's own, which JupyterLab renames when it saves
        language_info={"name": "python", "pygments_lexer": "ipython3"},
        stylerec=dict(record),
    )
    for cell, ran in zip(code_cells(page), code_cells(executed), strict=True):
        cell.execution_count = ran.execution_count
        cell.outputs = [out for out in ran.outputs if out.get("name") != "stderr"]
        for output in cell.outputs:  # an explorer's script, which is for JupyterLab
            if "text/html" in output.get("data", {}):
                output.data.pop("application/javascript", None)
    if record["parameters"]:
        place = next(n for n, cell in enumerate(page.cells) if has_tag(cell, "parameters"))
        lines = PythonTranslator.codify(
            dict(sorted(record["parameters"].items())), "This run's values"
        )
        injected = nbformat.v4.new_code_cell(
            lines.strip(), metadata={"tags": ["injected-parameters"]}
        )
        page.cells.insert(place + 1, injected)
    for number, cell in enumerate(page.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {k: v for k, v in cell.metadata.items() if k in ("tags", "mystnb")}
    return page


def read(path: Path) -> NotebookNode:
    return nbformat.read(path, as_version=4)


def write(page: NotebookNode, path: Path) -> None:
    with replacing(path) as scratch:
        scratch.write_text(nbformat.writes(page) + "\n", encoding="utf-8", newline="\n")


def is_stale(chapter: Chapter, settings: Mapping[str, Value]) -> bool:
    """Whether the published page needs a new run."""
    if not all(p.exists() for p in (chapter.page, *(chapter.results / f for f in RESULT_FILES))):
        return True
    record = read(chapter.page).metadata.get("stylerec", {})
    return record.get("fingerprint") != fingerprint(chapter, settings)


def with_new_prose(chapter: Chapter) -> NotebookNode | None:
    """A page that is not stale, with today's prose and comments. None if it has them already."""
    old = read(chapter.page)
    new = compose(chapter, old, old.metadata.stylerec)
    return new if new != old else None


def publish(chapter: Chapter, run: Path) -> None:
    """Copy a finished run into the book. The page goes last, since it vouches for the rest."""
    chapter.sync()
    for name in RESULT_FILES:
        with replacing(chapter.results / name) as scratch:
            shutil.copyfile(run / name, scratch)
    write(read(run / chapter.page.name), chapter.page)
