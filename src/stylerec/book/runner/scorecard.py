"""The scorecard's tables, made from the verdicts that the pages show."""

import re
from collections.abc import Mapping
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from stylerec.evaluation.verdicts import Verdict

HEADER = "| The claim | Theirs | Ours, with its 95% interval | Verdict |\n|---|---|---|---|"


def mark_verdicts(page: NotebookNode, name: str) -> list[str]:
    """Put a link's target before each cell that shows a verdict, and return a table row for each."""
    cells, rows = [], []
    for number, cell in enumerate(page.cells):
        notes = [output.get("metadata", {}) for output in cell.get("outputs", [])]
        if found := [dict(note["verdict"]) for note in notes if "verdict" in note]:
            target = f"verdict-{name}-{number}".replace("_", "-")
            cells.append(nbformat.v4.new_raw_cell(f'<span id="{target}"></span>'))
            cells[-1].metadata["format"] = "text/html"
            rows += [
                _row(f"{name}.html#{target}", data.pop("spec"), Verdict(**data)) for data in found
            ]
        cells.append(cell)
    page.cells = cells
    return rows


def _row(address: str, spec: str, row: Verdict) -> str:
    theirs = f"{row.claimed:+.0%}" if spec.endswith("%") else f"{row.claimed:+g}"
    dataset = re.sub(r"(\W)", r"\\\1", row.dataset)
    link = f'<a href="{address}" data-verdict="{row.verdict}">{row.verdict}</a>'
    if share := row.share_of_claim:
        link += f"<br>a gain, but {share:.0%} of theirs"
    ours = (
        f"{row.value:{spec}} ({row.low:{spec}}\N{NO-BREAK SPACE}to {row.high:{spec}}) on {dataset}"
    )
    claim = row.claim[0].upper() + row.claim[1:]
    return f"| {claim} | {theirs if row.claimed else 'none given'} | {ours} | {link} |"


def fill_in(scorecard: Path, rows: Mapping[str, list[str]]) -> None:
    """Replace each line such as `% verdicts: 03 04` by a table of those chapters' verdicts."""

    def table(line: re.Match[str]) -> str:
        wanted = tuple(line[1].split())
        return "\n".join(
            [HEADER, *(r for name in rows if name.startswith(wanted) for r in rows[name])]
        )

    text = re.sub(r"^% verdicts: (.*)$", table, scorecard.read_text("utf-8"), flags=re.MULTILINE)
    scorecard.write_text(text, "utf-8")
