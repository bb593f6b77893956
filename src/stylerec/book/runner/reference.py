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
        rows = [list(map(readable, row, header, strict=True)) for row in rows]
        lines = [list(map(heading, header)), ["---"] * len(header), *rows]
        return "\n".join(f"| {' | '.join(row)} |" for row in lines)

    text = re.sub(r"^% table: (.*)$", table, page.read_text("utf-8"), flags=re.MULTILINE)
    page.write_text(text, "utf-8")


def heading(column: str) -> str:
    """`fit_small_s` becomes "Fit small", since each time carries its own unit."""
    column = {"ours_s": "our_time", "peer_s": "their_time"}.get(column, column)
    return column.removesuffix("_s").replace("_", " ").capitalize().replace(" gb", " GB")


def readable(cell: str, column: str) -> str:
    """A column that ends in `_s` holds seconds. Each gets three figures, in a unit that suits it."""
    if not (cell and column.endswith("_s")):
        return cell
    if not (seconds := float(cell)):  # it was rounded to the millisecond
        return "under 1\N{NO-BREAK SPACE}ms"
    size, unit = (1e-3, "ms") if seconds < 1 else (1, "s") if seconds < 120 else (60, "min")
    return f"{seconds / size:.3g}\N{NO-BREAK SPACE}{unit}"


def provenance(record: Mapping[str, Any]) -> nbformat.NotebookNode:
    """A closing line that says what produced a page."""
    commit = f" at commit `{record['commit']}`" if "commit" in record else ""
    text = f"This page was executed{commit} on {record.get('machine', 'an unknown machine')}."
    return nbformat.v4.new_markdown_cell(f"```{{div}} provenance\n{text}\n```")


def _append(page: Path, lines: list[str]) -> None:
    with page.open("a", encoding="utf-8") as stream:
        stream.write("\n".join(lines) + "\n")
