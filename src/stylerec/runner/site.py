"""Builds the static site from executed pages. Nothing is executed here."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from stylerec.errors import StyleRecError
from stylerec.runner import pages, reference
from stylerec.runner.project import BUILD_LEFTOVERS, Project, has_tag


def build(project: Project, runs: Path | None = None) -> Path:
    """Build book/ into book/_build/html, or with the chapters found in `runs` into that folder."""
    out = runs or project.root / "book"
    with tempfile.TemporaryDirectory() as scratch:
        book = Path(scratch) / "book"
        shutil.copytree(project.root / "book", book, ignore=BUILD_LEFTOVERS)
        if runs:
            found = [
                page for c in project.chapters() if (page := runs / c.name / c.page.name).exists()
            ]
            if not found:
                raise StyleRecError(
                    f"{runs} holds no executed chapter. Run: stylerec run --out {runs}"
                )
            for page in found:
                shutil.copy(page, book)
        for chapter in project.chapters():
            _finish(book / chapter.page.name)
        reference.write_parameters(project, book / "appendix" / "parameters.md")

        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
        command += [str(book), "--config", str(project.root / "_config.yml")]
        command += ["--path-output", scratch, "--warningiserror", "--keep-going", "--quiet"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            report = done.stderr.partition("Traceback")[0].strip() or done.stderr
            raise StyleRecError(f"The site did not build:\n{report.replace(str(book), 'book')}")
        site = out / "_build" / "html"
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(Path(scratch) / "_build" / "html", site)
    return site / "index.html"


def _finish(path: Path) -> None:
    """Label a page's folded solutions, and say what produced it."""
    if not path.exists():
        raise StyleRecError(f"{path.stem} has no page yet. Run: stylerec run --stale --publish")
    page = pages.read(path)
    for cell in page.cells:
        if has_tag(cell, "hide-cell"):
            cell.metadata["mystnb"] = {
                f"code_prompt_{verb}": f"{verb.title()} the solution" for verb in ("show", "hide")
            }
    page.cells.append(reference.provenance(page.metadata.get("stylerec", {})))
    pages.write(page, path)
