"""The scorecard's tables, made from the verdicts that the pages show."""

import re
from collections.abc import Mapping
from pathlib import Path

import nbformat
import pandas as pd
from nbformat import NotebookNode

MEASURED = re.compile(r"^Verdict: .* we measure (\S+) \(95% interval (.*?)\)", re.DOTALL)
HEADER = "| The claim | Theirs | Ours, with its 95% interval | Verdict |\n|---|---|---|---|"


def mark_verdicts(page: NotebookNode, name: str, verdicts: Path) -> list[str]:
    """Put a link's target before each cell that shows a verdict, and return a table row for each."""
    cells, shown = [], []
    for number, cell in enumerate(page.cells):
        texts = [output.get("data", {}).get("text/plain", "") for output in cell.get("outputs", [])]
        if found := list(filter(None, map(MEASURED.match, texts))):
            target = f"verdict-{name}-{number}".replace("_", "-")
            cells.append(nbformat.v4.new_raw_cell(f'<span id="{target}"></span>'))
            cells[-1].metadata["format"] = "text/html"
            shown += [(target, *match.groups()) for match in found]
        cells.append(cell)
    page.cells, rows = cells, []
    recorded = pd.read_csv(verdicts, keep_default_na=False).itertuples() if shown else []
    for row, (target, value, interval) in zip(recorded, shown, strict=True):
        theirs = f"{row.claimed:+.0%}" if value.endswith("%") else f"{row.claimed:+g}"
        dataset = re.sub(r"(\W)", r"\\\1", str(row.dataset))
        link = f'<a href="{name}.html#{target}" data-verdict="{row.verdict}">{row.verdict}</a>'
        if row.verdict == "not reproduced" and row.claimed > 0 and row.low > 0:
            link += f"<br>a gain, but {row.value / row.claimed:.0%} of theirs"
        ours = f"{value} ({interval}) on {dataset}".replace(" to ", "\N{NO-BREAK SPACE}to ")
        claim = row.claim[0].upper() + row.claim[1:]
        rows.append(f"| {claim} | {theirs if row.claimed else 'none given'} | {ours} | {link} |")
    return rows


def fill_in(scorecard: Path, rows: Mapping[str, list[str]]) -> None:
    """Replace each line such as `% verdicts: 03 04` by a table of those chapters' verdicts."""

    def table(line: re.Match[str]) -> str:
        wanted = tuple(line[1].split())
        return "\n".join(
            [HEADER, *(r for name in rows if name.startswith(wanted) for r in rows[name])]
        )

    text = re.sub(r"^% verdicts: (.*)$", table, scorecard.read_text("utf-8"), flags=re.MULTILINE)
    scorecard.write_text(text, "utf-8")
