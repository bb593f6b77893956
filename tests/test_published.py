"""The committed pages, the site that they make, and the manual."""

import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from stylerec.book.runner import pages, site
from stylerec.book.runner.project import Project, has_tag
from stylerec.book.runner.reference import fill_in_tables

ROOT = Path(__file__).parents[1]
CHAPTERS = Project(ROOT).chapters()
MAIN = [chapter for chapter in CHAPTERS if not chapter.is_companion]
SIMULATED = ("00_start", "07_storefront")


def results(name, file="metrics.csv"):
    return pd.read_csv(ROOT / "book" / "results" / name / file, keep_default_na=False)


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_a_page_is_small_clean_and_from_real_data(chapter):
    assert chapter.page.stat().st_size < 2_000_000
    cells = pages.code_cells(pages.read(chapter.page))
    outputs = [output for cell in cells for output in cell.outputs]
    figures = [o for o in outputs if "image/png" in o.get("data", {})]
    assert figures and all(o.metadata["image/png"]["alt"] for o in figures)
    assert {output.output_type for output in outputs} <= {
        "display_data",
        "execute_result",
        "stream",
    }
    text = " ".join(
        [c.source for c in cells] + [o.get("text") or o.data["text/plain"] for o in outputs]
    )
    assert not re.search(r"it/s|Warning|(?<![\w.:/])/\w+/\w|[A-Z]:\\", text)
    assert max(cell.source.count("\n") for cell in cells) < 25
    assert ("boutique" in set(results(chapter.name)["dataset"])) == (chapter.name in SIMULATED)


@pytest.mark.parametrize("chapter", MAIN[1:], ids=lambda chapter: chapter.name)
def test_a_chapter_has_what_a_teacher_needs(chapter):
    cells = pages.read(chapter.page).cells
    text = "\n".join(cell.source for cell in cells)
    assert (
        sum("image/png" in o.get("data", {}) for cell in cells for o in cell.get("outputs", []))
        >= 5
    )
    solutions = [cell for cell in cells if has_tag(cell, "hide-cell")]
    assert text.count("<details>") - len(solutions) == 3 and all(cell.outputs for cell in solutions)
    assert (
        sum("passes every check" in str(cell.outputs) for cell in solutions)
        == len(solutions) - 1
        >= 2
    )


def test_the_site_needs_no_network_and_its_generated_parts_are_whole(tmp_path):
    Project(ROOT).copy_to(tmp_path / "copy")
    folder = site.build(Project(tmp_path / "copy")).parent
    for file in [*folder.glob("*.html"), *folder.glob("appendix/*.html")]:
        page = BeautifulSoup(file.read_bytes(), "html.parser")
        loaded = [tag["src"] for tag in page.select("[src]")]
        loaded += [tag["href"] for tag in page.select("link[href]")]
        missing = [url for url in loaded if not (file.parent / re.split(r"[?#]", url)[0]).exists()]
        assert missing == [], file.name
        assert all(" " in image["alt"] for image in page.select("article img"))
        assert not page.select(".math") or any("mathjax" in url for url in loaded)
    assert "<p>rank-bm25</p></td>" in (folder / "appendix" / "speed.html").read_text()
    assert list(folder.glob("_static/mathjax/**/*.woff"))

    scorecard = BeautifulSoup((folder / "scorecard.html").read_bytes(), "html.parser")
    links = scorecard.select('td a[href*="#verdict"]')
    assert len(links) == sum(len(results(c.name, "verdicts.csv")) for c in CHAPTERS)
    assert len({link["href"] for link in links}) == len(links)
    leading = [part.select_one("td").text for part in scorecard.select("section > section")]
    assert "factorisation" in leading[0] and "by 12%" in leading[1]
    for link in links:
        file, target = link["href"].split("#")
        marked = BeautifulSoup((folder / file).read_bytes(), "html.parser").find(id=target)
        assert f"Verdict: {link.text}." in marked.text and marked.text.count("Verdict:") == 1
    for chapter in MAIN:
        assert (folder / "_sources" / chapter.page.name).read_bytes() == chapter.page.read_bytes()
        assert "glossary.html#term-" in (folder / f"{chapter.name}.html").read_text()
    shutil.rmtree(folder)


def test_the_readmes_figures_are_the_published_ones():
    rows = re.findall(
        r"^\| `(\d\d_\w+)` \| `(.+?)` \| `(.+?)`.*? \| (.+) \|$",
        (ROOT / "README.md").read_text(),
        re.M,
    )
    assert {row[0] for row in rows} == {chapter.name for chapter in MAIN} - set(SIMULATED)
    for name, dataset, metric, figures in rows:
        table = results(name).set_index(["dataset", "setting", "metric", "model"])["value"]
        quoted = re.findall(r"`([\w-]+)` ([\d.]+\d)", figures)
        assert quoted
        for model, figure in quoted:
            assert f"{table[dataset, '', metric, model]:.{len(figure.split('.')[1])}f}" == figure


def test_what_is_said_of_real_wishes_still_holds():
    table = results("04_injection").query("metric == 'wish-ndcg'").set_index(["model", "setting"])
    new, back = (
        table.loc["ours", f"{who} customers lift over wish-popularity"]
        for who in ("new", "returning")
    )
    assert new["high"] < 0 and back["low"] < 0 < back["high"]
    for group in ("new customers", "returning customers"):
        found = table.xs(group, level="setting")["value"]
        assert found["one-hot"] < table.loc[("plain", group), "high"] < found["wish-popularity"]
        assert found["one-hot"] < found["seasonal-one-hot"] < found["wish-popularity"]


def test_the_manuals_python_runs(capsys):
    manual = (ROOT / "book" / "appendix" / "library.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", manual, re.S):
        exec(code, {})
    assert "a new cart" in capsys.readouterr().out


@pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda chapter: chapter.name)
def test_the_page_shows_the_recorded_verdicts(chapter):
    outputs = [o for cell in pages.code_cells(pages.read(chapter.page)) for o in cell.outputs]
    shown = [o.metadata["verdict"] for o in outputs if "verdict" in o.get("metadata", {})]
    for data, row in zip(shown, results(chapter.name, "verdicts.csv").itertuples(), strict=True):
        assert (data["claim"], data["verdict"]) == (row.claim, row.verdict)
        assert data["value"] == pytest.approx(row.value, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "claim", "verdict"),
    [
        ("03_scr", "79%", "not reproduced"),
        ("03_scr", "12%", "not reproduced"),
        ("03_scr_further", "cSLIM", "not reproduced"),
        ("04_injection", "133%", "reproduced"),
        ("04_injection_further", "with our SCR", "not reproduced"),
        ("04_injection_further", "with a plain condition", "reproduced"),
        ("05_whisper", "in-batch", "reproduced"),
        ("05_whisper", "one random negative", "not reproduced"),
    ],
)
def test_the_verdicts_that_the_prose_leans_on_still_hold(name, claim, verdict):
    verdicts = results(name, "verdicts.csv").set_index("claim")["verdict"]
    assert verdicts.filter(like=claim).tolist() == [verdict]


@pytest.mark.parametrize(
    ("name", "metric", "higher", "lower"),
    [
        # "A random split flatters", though not "every model".
        ("01_baselines_further", "ndcg@20", ("ials", "random split"), ("ials", "")),
        (
            "01_baselines_further",
            "ndcg@20",
            ("recent-popularity", ""),
            ("recent-popularity", "random split"),
        ),
        # "Train on the shares."
        ("02_personas", "kl", ("vgg11-hard-temperature", ""), ("vgg11-kl", "")),
        # "Run a strong simple baseline."
        ("03_scr", "ndcg@20", ("ease", ""), ("scr", "")),
        # "Try the obvious rival first."
        ("04_injection", "ndcg-kept", ("rerank", ""), ("one-hot", "")),
        # "A DPP does best with a spike near 0. Where those matter more, it loses to mere counting."
        ("06_dpp", "mpr", ("dpp-bayes", ""), ("co-occurrence", "")),
        ("06_dpp_further", "mpr", ("co-occurrence", ""), ("dpp-bayes", "")),
        # "Being Bayesian protects you when data is scarce."
        (
            "06_dpp_further",
            "log-likelihood",
            ("dpp-bayes", "50 baskets"),
            ("dpp-tuned", "50 baskets"),
        ),
        # "The choice of negatives matters as much as the network."
        ("05_whisper", "recall@10", ("whisper-lite", ""), ("lite, one random negative", "")),
        # "Start from the embedding, learn a correction."
        ("05_whisper", "recall@10", ("residual", ""), ("whisper-lite", "")),
        # "Whisper's loss asks only for rough sorting."
        ("05_whisper_further", "recall@10", ("whisper, contrastive", ""), ("whisper", "")),
        ("05_whisper_further", "precision@1", ("whisper", "list of two"), ("bm25", "list of two")),
        ("05_whisper_further", "recall@10", ("bm25", ""), ("whisper", "")),
    ],
)
def test_the_lessons_follow_from_the_results(name, metric, higher, lower):
    table = results(name).query("metric == @metric").set_index(["model", "setting"])
    table = table[table["dataset"] == table["dataset"].iloc[0]]
    assert table.loc[higher, "low"] > table.loc[lower, "high"]


@pytest.mark.parametrize(
    ("seconds", "shown"), [("0.000443", "0.443 ms"), ("31.94", "31.9 s"), ("929", "15.5 min")]
)
def test_a_time_is_shown_in_a_unit_that_suits_it(tmp_path, seconds, shown):
    (tmp_path / "a.csv").write_text(f"fit_small_s,other_s,peak_gb\n{seconds},,3.0\n")
    (page := tmp_path / "page.md").write_text("% table: a.csv")
    fill_in_tables(page, tmp_path)
    header, _, row = page.read_text().replace("\N{NO-BREAK SPACE}", " ").splitlines()
    assert (header, row) == ("| Fit small | Other | Peak GB |", f"| {shown} |  | 3.0 |")
