"""Executes one chapter through papermill. Its results appear only once it has succeeded."""

import logging
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import papermill
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from stylerec.book.parameters import Value
from stylerec.book.runner import pages
from stylerec.book.runner.project import Chapter, has_tag
from stylerec.chapters.cache import versions
from stylerec.chapters.ownership import mark, require_replaceable
from stylerec.errors import StyleRecError
from stylerec.files import locked

BAR = "{desc}: cell {n}/{total} |{bar:25}| {elapsed}"
BEFORE = "before its first cell"


def execute(chapter: Chapter, settings: Mapping[str, Value], out: Path, label: str) -> Path:
    """Run a chapter, and return the folder under `out` that now holds its page and its results."""
    record: dict[str, Any] = {"parameters": dict(settings)}
    record["fingerprint"] = pages.fingerprint(chapter, settings)
    os.environ["JUPYTER_PREFER_ENV_PATH"] = "1"  # this environment's kernel, not the user's own
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported below
    target, data = out / chapter.name, str(chapter.values(settings)["data"])
    require_replaceable(target, data)
    out.mkdir(parents=True, exist_ok=True)
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix=f".{chapter.name}-", dir=out) as scratch:
        source, executed, results = (
            Path(scratch) / n for n in ("in.ipynb", "out.ipynb", "results")
        )
        nbformat.write(chapter.notebook, source)
        results.mkdir()
        try:
            notebook = papermill.execute_notebook(
                *(re.sub("[{}]", r"\g<0>\g<0>", str(p)) for p in (source, executed)),  # templates
                {**settings, "output_dir": str(results.resolve())},
                progress_bar={"desc": label, "bar_format": BAR},
                stderr_file=sys.stderr,  # downloads, long training runs and warnings
                extra_arguments=["--IPKernelApp.log_level=CRITICAL"],
            )
        except papermill.PapermillExecutionError as error:
            raise _stopped(chapter, executed, "failed", f"{error.ename}: {error.evalue}") from None
        except DeadKernelError:
            raise _stopped(chapter, executed, "died", "It may have run out of memory.") from None
        except KeyboardInterrupt:
            raise _stopped(chapter, executed, "was interrupted") from None

        record |= {"seconds": round(time.monotonic() - started), "machine": _machine()}
        record["versions"] = {"python": platform.python_version()}
        record["versions"] |= versions()
        if chapter.is_companion:
            record["commit"] = _commit(chapter.root)
        pages.write(pages.compose(chapter, notebook, record), results / chapter.page.name)
        target.mkdir(exist_ok=True)
        with locked(target):
            require_replaceable(target, data)  # another run may have finished there meanwhile
            left = {f.name for f in target.glob("[!.]*")} - {f.name for f in results.iterdir()}
            for file in [file for file in results.rglob("*") if file.is_file()]:
                (place := target / file.relative_to(results)).parent.mkdir(exist_ok=True)
                file.replace(place)
            mark(target, data)
    if left:
        print(f"Not from this run, in {target}: {', '.join(sorted(left))}", file=sys.stderr)
    return target


def _stopped(chapter: Chapter, executed: Path, how: str, cause: str = "") -> StyleRecError:
    where = _last_cell(pages.read(executed)) if executed.exists() else BEFORE
    lines = [f"{chapter.name} {how} {where}", cause, "Its earlier results, if any, are untouched."]
    return StyleRecError("\n".join(filter(None, lines)))


def _last_cell(notebook: NotebookNode) -> str:
    """The last code cell that began, by its number, its section and its first line."""
    where, heading, number = BEFORE, "", 0
    for cell in notebook.cells:
        if not cell.metadata.get("papermill", {}).get("start_time"):
            continue  # not reached, or the notice that papermill adds after an error
        if cell.cell_type == "markdown":
            heading = [heading, *re.findall(r"^#+ (.*)", cell.source, re.MULTILINE)][-1]
        elif not has_tag(cell, "injected-parameters"):
            number, first_line = number + 1, cell.source.partition("\n")[0]
            where = f'in code cell {number}, under "{heading}":\n    {first_line}'
    return where


def _machine() -> str:
    return f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"


def _commit(root: Path) -> str:
    if not (root / ".git").exists():
        return "unknown"
    command = ["git", "-C", str(root), "rev-parse", "--short=10", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip() or "unknown"
