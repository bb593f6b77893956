"""Builds the static site from executed pages. Nothing is executed here."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from nbformat import NotebookNode

from stylerec.book.runner import archive, figures, glossary, pages, reference, scorecard
from stylerec.book.runner.findings import draw_findings
from stylerec.book.runner.project import BUILD_LEFTOVERS, Chapter, Project, has_tag
from stylerec.errors import StyleRecError

BINDER = "https://mybinder.org"


def build(project: Project, runs: Path | None = None) -> Path:
    """Build book/ into book/_build/html, or with the chapters found in `runs` into that folder."""
    out = runs or project.root / "book"
    with tempfile.TemporaryDirectory() as scratch:
        book = Path(scratch) / "book"
        shutil.copytree(project.root / "book", book, ignore=BUILD_LEFTOVERS)
        chapters = project.chapters()
        if runs:
            _take_runs(chapters, runs, book)
        downloads = {c.page.name: _executed_page(c, book) for c in chapters}
        _write_generated_parts(project, book)
        config = _configure(project, book)

        command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
        command += [str(book), "--config", str(config)]
        command += ["--path-output", scratch, "--warningiserror", "--keep-going", "--quiet"]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            report = done.stderr.partition("Traceback")[0].strip() or done.stderr
            raise StyleRecError(f"The site did not build:\n{report.replace(str(book), 'book')}")
        site = out / "_build" / "html"
        shutil.rmtree(site, ignore_errors=True)
        shutil.copytree(Path(scratch) / "_build" / "html", site)
    for name, notebook in downloads.items():  # as executed, with none of the site's own markup
        (site / "_sources" / name).write_bytes(notebook)
        script = f"saveNotebook({json.dumps(name)}, {json.dumps(notebook.decode())});"
        (site / "_sources" / f"{name}.js").write_text(script, "utf-8")  # see book.js
    return site / "index.html"


def _take_runs(chapters: list[Chapter], runs: Path, book: Path) -> None:
    found = [page for c in chapters if (page := runs / c.name / c.page.name).exists()]
    if not found:
        raise StyleRecError(f"{runs} holds no executed chapter. Run: stylerec run --out {runs}")
    for page in found:
        shutil.copy(page, book)


def _executed_page(chapter: Chapter, book: Path) -> bytes:
    if not (book / chapter.page.name).exists():
        raise StyleRecError(f"{chapter.name} has no page yet. Run: stylerec run --stale --publish")
    return (book / chapter.page.name).read_bytes()


def _write_generated_parts(project: Project, book: Path) -> None:
    """Finish each page, and fill in whichever of the generated pages this book has."""
    appendix, records, verdicts = book / "appendix", {}, []
    if (intro := book / "intro.md").exists():
        figures.fill_in(book, intro)
    for chapter in project.chapters():
        page = pages.read(path := book / chapter.page.name)
        records[chapter.name] = page.metadata.get("stylerec", {})
        verdicts += scorecard.mark_verdicts(page, chapter.name)
        if (appendix / "glossary.md").exists():
            glossary.link_first_uses(page, glossary.read_terms(appendix / "glossary.md"))
        figures.as_markup(book, page)
        _finish(page)
        pages.write(page, path)
    reference.write_parameters(project, appendix / "parameters.md")
    if (appendix / "status.md").exists():
        reference.write_status(records, appendix / "status.md")
    for path in appendix.glob("*.md"):
        reference.fill_in_tables(path, book / "results")
    if (book / "scorecard.md").exists():
        scorecard.fill_in(book / "scorecard.md", verdicts)
    if (book / "findings.yml").exists():
        _replace(intro, "% findings", draw_findings(book))
    if (book / "get.md").exists():
        wheel = archive.write_downloads(project, book / "_static")
        _replace(book / "get.md", "stylerec-*.whl", wheel)


def _configure(project: Project, book: Path) -> Path:
    """_config.yml, with a link and a Binder button if it gives the repository's address."""
    config = yaml.safe_load((project.root / "_config.yml").read_bytes())
    repository = config.get("repository") or {}
    if address := repository.get("url"):
        sphinx = config.setdefault("sphinx", {}).setdefault("config", {})
        sphinx.setdefault("html_theme_options", {}).update(
            repository_url=address,
            repository_branch=repository.get("branch", "main"),
            path_to_docs="notebooks",
            use_repository_button=True,
            launch_buttons={"binderhub_url": BINDER, "notebook_interface": "jupyterlab"},
        )
        _replace(book / "get.md", "% repository", f"The book's repository is <{address}>.")
    (path := book.parent / "_config.yml").write_text(yaml.safe_dump(config), "utf-8")
    return path


def _replace(page: Path, old: str, new: str) -> None:
    if page.exists():
        page.write_text(page.read_text("utf-8").replace(old, new), "utf-8")


def _finish(page: NotebookNode) -> None:
    """Label a page's folded solutions, point its links at the site, and say what produced it."""
    for cell in page.cells:
        if cell.cell_type == "markdown":
            cell.source = cell.source.replace("](../book/", "](")
        if has_tag(cell, "hide-cell"):
            cell.metadata["mystnb"] = {
                f"code_prompt_{verb}": f"{verb.title()} the solution" for verb in ("show", "hide")
            }
    page.cells.append(reference.provenance(page.metadata.get("stylerec", {})))
