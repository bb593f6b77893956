"""The parts of the site that are written from the notebooks, so that they cannot drift."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from stylerec.book.runner.project import Project, parameters_of


def write_parameters(project: Project, page: Path) -> None:
    """Add a table of each notebook's parameters to the end of `page`."""
    lines = []
    for chapter in project.chapters():
        lines += ["", f"## `{chapter.name}`", "", "| Name | Default | May be | Meaning |"]
        lines.append("|---|---|---|---|")
        for p in parameters_of(chapter.published or chapter.notebook, chapter.name).values():
            allowed = p.allowed.replace("*", "…")
            lines.append(f"| `{p.name}` | `{p.default!r}` | {allowed} | {p.comment} |")
    _append(page, lines)


def write_status(records: Mapping[str, Mapping[str, Any]], page: Path) -> None:
    """Add what executed each page to the end of `page`: the machine, and the libraries' versions."""
    groups: dict[str, list[str]] = {}
    for name, record in records.items():
        versions = ", ".join(f"{k} {v}" for k, v in sorted(record.get("versions", {}).items()))
        groups.setdefault(f"{record.get('machine', '')} | {versions}", []).append(f"`{name}`")
    rows = [f"| {', '.join(names)} | {facts} |" for facts, names in groups.items()]
    _append(page, ["", "| Pages | Machine | Versions |", "|---|---|---|", *rows])


def fill_in_tables(page: Path, results: Path) -> None:
    """Replace each line such as `% table: speed.csv` by that file of results."""

    def table(line: re.Match[str]) -> str:
        with (results / line[1]).open(encoding="utf-8", newline="") as stream:
            header, *rows = csv.reader(stream)
        return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])

    text = re.sub(r"^% table: (.*)$", table, page.read_text("utf-8"), flags=re.MULTILINE)
    page.write_text(text, "utf-8")


def provenance(record: Mapping[str, Any]) -> nbformat.NotebookNode:
    """A closing line that says what produced a page."""
    commit = f" at commit `{record['commit']}`" if "commit" in record else ""
    text = f"This page was executed{commit} on {record.get('machine', 'an unknown machine')}."
    return nbformat.v4.new_markdown_cell(f"```{{div}} provenance\n{text}\n```")


def _append(page: Path, lines: list[str]) -> None:
    with page.open("a", encoding="utf-8") as stream:
        stream.write("\n".join(lines) + "\n")
