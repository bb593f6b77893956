"""The parts of the site that are written from the notebooks, so that they cannot drift."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat

from stylerec.runner.project import Project


def write_parameters(project: Project, page: Path) -> None:
    """Add a table of each notebook's parameters to the end of `page`."""
    lines = []
    for chapter in project.chapters():
        lines += ["", f"## `{chapter.name}`", "", "| Name | Default | Meaning |", "|---|---|---|"]
        for p in chapter.parameters.values():
            lines.append(f"| `{p.name}` | `{p.default!r}` | {p.comment} |")
    with page.open("a", encoding="utf-8") as stream:
        stream.write("\n".join(lines) + "\n")


def provenance(record: Mapping[str, Any]) -> nbformat.NotebookNode:
    """A closing line that says what produced a page."""
    commit = f" at commit `{record['commit']}`" if "commit" in record else ""
    text = f"This page was executed{commit} on {record.get('machine', 'an unknown machine')}."
    return nbformat.v4.new_markdown_cell(f"```{{div}} provenance\n{text}\n```")
