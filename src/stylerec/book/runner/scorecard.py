"""The scorecard's tables, made from the verdicts that the pages show."""

import re
from pathlib import Path
from typing import NamedTuple

from nbformat import NotebookNode

from stylerec.book.page import signed
from stylerec.book.runner.pages import code_cells
from stylerec.evaluation.verdicts import Verdict

HEADER = "| The claim | Theirs | Ours, with its 95% interval | Verdict |\n|---|---|---|---|"


class Row(NamedTuple):
    page: str
    claim: str
    text: str


def mark_verdicts(page: NotebookNode, name: str) -> list[Row]:
    """Make each verdict on a page a link's target, and return a table row for each."""
    outputs, rows = [output for cell in code_cells(page) for output in cell.outputs], list[Row]()
    for output in outputs:
        if data := dict(output.get("metadata", {}).get("verdict", {})):
            target = f"verdict-{len(rows) + 1}"
            output.data["text/html"] = output.data["text/html"].replace(
                "<div ", f'<div id="{target}" ', 1
            )
            text = _row(f"{name}.html#{target}", signed(data.pop("spec")), Verdict(**data))
            rows.append(Row(name, data["claim"], text))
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


def fill_in(scorecard: Path, rows: list[Row]) -> None:
    """Replace each line such as `% verdicts: 03 04` by a table of those chapters' verdicts.

    With `| PATTERN` after it, a line takes only the matching claims of the chapters' own pages.
    A verdict goes in the first table that takes it.
    """
    waiting = list(rows)

    def table(line: re.Match[str]) -> str:
        chapters, _, pattern = line[1].partition(" | ")
        taken = [row for row in waiting if row.page.startswith(tuple(chapters.split()))]
        if pattern:
            own = [row for row in taken if not row.page.endswith("_further")]
            taken = [row for row in own if re.search(pattern, row.claim)]
        waiting[:] = [row for row in waiting if row not in taken]
        return "\n".join([HEADER, *(row.text for row in taken)]) if taken else "None in this run."

    text = re.sub(r"^% verdicts: (.*)$", table, scorecard.read_text("utf-8"), flags=re.MULTILINE)
    scorecard.write_text(text, "utf-8")
