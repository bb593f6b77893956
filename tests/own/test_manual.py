"""The manual's page, followed as a reader would, one block after another."""

import re
import shlex
import sys
from pathlib import Path

import nbformat
import pandas as pd

from stylerec.book.runner.cli import main


def test_the_page_leads_from_ten_lines_to_a_verdict(root, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [str(tmp_path), *sys.path])
    manual = (root / "book" / "appendix" / "your-model.md").read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", manual, re.S):
        if language == "bash":
            for line in code.splitlines():
                main(shlex.split(line.removeprefix("stylerec ")))
        elif file := re.match(r"# (\w+\.py)\n", code):
            Path(file[1]).write_text(code)
        else:
            exec(code, {})
    del sys.modules["mine"]

    verdict = r"On ndcg@20, Mine (beats|loses to|cannot be told apart from) [\w-]+: the paired"
    page = nbformat.read("first/01_baselines/01_baselines.ipynb", 4)
    shown, said = str([cell.get("outputs") for cell in page.cells]), capsys.readouterr().out
    assert re.search(verdict, shown) and re.search(verdict, said)
    assert "Parameters: models 'mine.py:Mine' -> 'mine.py:Mine(power=" in said
    assert "by Mine." in shown and not Path("first/01_baselines/model.json").exists()
    assert len(pd.read_csv("first/01_baselines/recommendations.csv")) == 800 * 20
