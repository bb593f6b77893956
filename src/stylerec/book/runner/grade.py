"""`stylerec grade`: who passed which exercise. It executes the students' code."""

import ast
import multiprocessing
import os
import re
import sys
import tempfile
import time
from argparse import Namespace
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import pandas as pd
from IPython.core.inputtransformer2 import TransformerManager
from nbformat import NotebookNode

from stylerec.book.exercises import CASES, first_fault
from stylerec.book.runner.pages import code_cells
from stylerec.book.runner.project import has_tag, read_notebook
from stylerec.chapters.exports import write_csv
from stylerec.errors import StyleRecError

SECONDS = 120  # for one notebook
CHECK = re.compile(r"""^check\(\s*(\w+)\s*(?:,\s*(?:name\s*=\s*)?["'](\w+))?""", re.MULTILINE)
DEFINITION = re.compile(r"^(?:def|class) (\w+)", re.MULTILINE)

type Step = tuple[str, dict[str, str]]  # a cell's code; and its exercises, with her name for each


def grade(args: Namespace) -> None:
    folder = args.folder.expanduser()
    if not folder.is_dir():
        raise StyleRecError(f"There is no folder {folder}.")
    if args.out and args.out.exists():
        raise StyleRecError(f"{args.out} already exists. Name a new file.")
    paths = sorted(path.relative_to(folder) for path in folder.rglob("*.ipynb"))
    paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    print(f"This executes the code in the notebooks under {folder}.", file=sys.stderr)
    marks: dict[str, dict[str, str]] = {}
    for path in paths:
        hers = marks.setdefault(path.parts[0] if path.parent.name else path.stem, {})
        try:
            found = _mark(read_notebook(folder / path))
        except StyleRecError as error:
            print(error, file=sys.stderr)
            continue
        hers |= {name: mark for name, mark in found.items() if hers.get(name) != "passed"}
    if not any(marks.values()):
        raise StyleRecError(f"No .ipynb file under {folder} holds an exercise of the book.")
    table = pd.DataFrame(list(marks.values())).fillna("missing")
    table.insert(0, "passed", (table == "passed").sum(axis=1))
    table.insert(0, "student", list(marks))
    print(table.to_string(index=False))
    if args.out:
        write_csv(table, args.out)


def _exercises(cell: NotebookNode) -> dict[str, str]:
    stubs = DEFINITION.findall(cell.source) if has_tag(cell, "exercise") else []
    found = {name: name for name in stubs}
    found |= {name or work: work for work, name in CHECK.findall(cell.source)}
    return {name: work for name, work in found.items() if name in CASES}


def _mark(notebook: NotebookNode) -> dict[str, str]:
    """In a process of its own, so that a crash or an endless loop costs only this notebook."""
    steps = [(cell.source, _exercises(cell)) for cell in code_cells(notebook)]
    while steps and not steps[-1][1]:
        steps.pop()
    marks = {name: "did not finish" for _, exercises in steps for name in exercises}
    if not marks:
        return {}
    multiprocessing.set_forkserver_preload([__name__])  # torch is imported once for all
    ours, theirs = multiprocessing.Pipe(duplex=False)
    with tempfile.TemporaryDirectory() as scratch, ours:
        process = multiprocessing.Process(target=_execute, args=(steps, scratch, theirs))
        process.start()
        theirs.close()
        deadline = time.monotonic() + SECONDS
        try:
            with suppress(EOFError):
                while ours.poll(max(0, deadline - time.monotonic())):
                    marks |= ours.recv()
        finally:
            process.kill()
            process.join()
    return marks


def _execute(steps: list[Step], folder: str, report: Connection) -> None:
    """Each statement but the imports of stylerec. So no data loads, and what needs it is skipped."""
    os.chdir(folder)
    os.environ["MPLBACKEND"] = "agg"
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    names: dict[str, Any] = {"__name__": "__main__"}
    for source, exercises in steps:
        statements = []
        with suppress(SyntaxError):
            statements = ast.parse(TransformerManager().transform_cell(source)).body
        for statement in statements:
            if not re.match(r"(from|import) stylerec\b", ast.unparse(statement)):
                with suppress(Exception, SystemExit):
                    exec(compile(ast.Module([statement], []), "cell", "exec"), names)
        report.send({name: _outcome(names.get(work), name) for name, work in exercises.items()})


def _outcome(work: Any, name: str) -> str:
    try:
        return "failed" if work is None or first_fault(work, name) else "passed"
    except NotImplementedError:
        return "not written"
