"""The committed pages, the site that they make, and the manual."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from stylerec.runner import pages, site
from stylerec.runner.project import Project

ROOT = Path(__file__).parents[1]
CHAPTERS = Project(ROOT).chapters()


def results(name, file="metrics.csv"):
    return pd.read_csv(ROOT / "book" / "results" / name / file, keep_default_na=False)


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_a_page_is_small_clean_and_from_real_data(chapter):
    assert chapter.page.stat().st_size < 2_000_000
    cells = pages.code_cells(pages.read(chapter.page))
    outputs = [output for cell in cells for output in cell.outputs]
    figures = [o for o in outputs if "image/png" in o.get("data", {})]
    assert figures and all(o.metadata["image/png"]["alt"] for o in figures)
    assert {output.output_type for output in outputs} == {"display_data"}
    text = " ".join([c.source for c in cells] + [o.data["text/plain"] for o in outputs])
    assert not re.search(r"it/s|Warning|(?<![\w.:/])/\w+/\w|[A-Z]:\\", text)
    assert max(cell.source.count("\n") for cell in cells) < 25
    assert "boutique" not in set(results(chapter.name)["dataset"])


def test_the_site_needs_no_network(tmp_path):
    Project(ROOT).copy_to(tmp_path / "copy")
    folder = site.build(Project(tmp_path / "copy")).parent
    for file in [*folder.glob("*.html"), *folder.glob("appendix/*.html")]:
        page = BeautifulSoup(file.read_bytes(), "html.parser")
        loaded = [tag["src"] for tag in page.select("[src]")]
        loaded += [tag["href"] for tag in page.select("link[href]")]
        missing = [url for url in loaded if not (file.parent / re.split(r"[?#]", url)[0]).exists()]
        assert missing == [], file.name
        assert not page.select(".math") or any("mathjax" in url for url in loaded)
    assert list(folder.glob("_static/mathjax/**/*.woff"))
    shutil.rmtree(folder)


def test_the_readmes_figures_are_the_published_ones():
    rows = re.findall(
        r"^\| `(\d\d_\w+)` \| `(.+?)` \| `(.+?)`.*? \| (.+) \|$",
        (ROOT / "README.md").read_text(),
        re.M,
    )
    assert len(rows) == sum(not chapter.is_companion for chapter in CHAPTERS)
    for name, dataset, metric, figures in rows:
        table = results(name).set_index(["dataset", "setting", "metric", "model"])["value"]
        quoted = re.findall(r"`([\w-]+)` ([\d.]+\d)", figures)
        assert quoted
        for model, figure in quoted:
            assert f"{table[dataset, '', metric, model]:.{len(figure.split('.')[1])}f}" == figure


@pytest.mark.parametrize("name", ["library.md", "your-data.md"])
def test_the_manuals_python_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "book/appendix" / name).read_text(), re.S)
    exec(code, {})
    assert "a new cart" in capsys.readouterr().out or (tmp_path / "my-shop" / "items.csv").exists()
