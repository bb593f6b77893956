"""The built site in Chromium, as a reader meets it."""

import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path
from urllib.request import url2pathname

import pytest

from stylerec.book.runner import site
from stylerec.book.runner.project import Project

ROOT = Path(__file__).parents[2]
PAGES = [path.relative_to(ROOT / "book") for path in sorted(ROOT.glob("book/appendix/*.md"))]
PAGES += [
    Path(path.name) for kind in ("md", "ipynb") for path in sorted(ROOT.glob(f"book/*.{kind}"))
]
REPOSITORY = "https://github.com/example/book"  # only written into links, never visited


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    Project(ROOT).copy_to(copy := tmp_path_factory.mktemp("site") / "a copy (1)")
    config = copy / "_config.yml"
    config.write_text(config.read_text().replace('url: ""', f"url: {REPOSITORY}"))
    return site.build(Project(copy)).parent


def each(selector, expression):
    return f"[...document.querySelectorAll({selector!r})].map((e) => {expression})"


def test_on_a_phone_every_page_fits_and_logs_no_error(browser, built):
    for name in PAGES:
        page = browser.open(built / name.with_suffix(".html"), phone=True)
        assert page.run("document.documentElement.scrollWidth") <= 390, name
        edges = page.run(
            each("article img, .cards td, mjx-math", "e.getBoundingClientRect().right")
        )
        cut = page.run(each(".scrolls mjx-math", "e.textContent"))
        assert max(edges, default=0) <= 390 and not cut, name
        if not name.stem.endswith("_further"):  # whose stored figures may only open at full size
            assert all(page.run(each("article img", "e.currentSrc.endsWith('.webp')"))), name
        if name.stem in ("scorecard", "parameters"):  # each row is whole, with no scrolling
            assert page.texts(".cards") and not page.texts(".scrolls"), name
        sizes = page.run(
            "['h1', 'h2', 'h3'].map((h) => document.querySelector(`article ${h}`)).filter(Boolean)"
            ".map((e) => parseFloat(getComputedStyle(e).fontSize))"
        )
        assert sizes == sorted(sizes, reverse=True), name
        assert page.errors == [], name


def test_both_drawers_open_and_the_contents_close_after_a_tap(browser, built):
    page = browser.open(built / "00_start.html", phone=True)
    page.click(".header-article-items .secondary-toggle")
    page.wait("document.querySelector('dialog[open] a')?.getBoundingClientRect().right < 390", 10)
    page.click("dialog[open] .toc-h2 > a", 2)
    page.wait("location.hash && !document.querySelector('dialog[open]')", 10)
    page.click(".header-article-items .primary-toggle")
    page.wait("document.querySelector('dialog[open] a[href=\"get.html\"]')", 10)


def test_a_scorecard_link_marks_its_own_verdict_and_brings_it_into_view(browser, built):
    links = browser.open(built / "scorecard.html").run(each("a[data-verdict]", "e.href"))
    page = browser.open(next(a for a in links if "06_dpp.html#verdict-2" in a), phone=True)
    assert "RecoMF" in page.texts(":target")[0]
    assert page.run(each(".verdict", "getComputedStyle(e).outlineStyle"))[:2] == ["none", "solid"]
    box = "document.querySelector(':target').getBoundingClientRect()"
    page.wait(f"{box}.top > 48 && {box}.bottom < 800", 10)


def test_after_back_the_explorers_controls_agree_with_its_list(browser, built):
    page = browser.open(built / "04_injection.html")
    assert "8 remain" not in page.texts(".explorer")[0]  # it opens where something changes
    page.run("addEventListener('unload', () => 0)")  # so the page is loaded again, not just thawed
    page.choose(reader=3, strength=8)
    page.run("location.href = 'intro.html'")
    page.wait("location.href.endsWith('intro.html') && document.readyState == 'complete'")
    page.run("history.back()")
    page.wait("document.querySelector('.explorer li') && document.readyState == 'complete'")
    shown = page.texts(".explorer")
    page.choose(style=page.run("document.querySelector('[name=style]').value"))
    assert page.texts(".explorer") == shown


def test_a_dark_page_prints_light_with_its_solutions_open(browser, built):
    page = browser.open(built / "00_start.html", dark=True)
    state = (
        f"[document.documentElement.dataset.theme, ...{each('.tag_hide-cell details', 'e.open')}]"
    )
    page.run(f"addEventListener('beforeprint', () => window.printed = {state})")
    page.send("Page.printToPDF", pageRanges="1")
    assert page.run("printed") == ["light", True, True, True]
    assert page.run(state) == ["dark", False, False, False]
    page.send("Emulation.setEmulatedMedia", media="print")
    solution = "document.querySelector('.tag_hide-cell details')"
    page.run(f"{solution}.open = true")
    # A solution that is still fading in prints blank.
    assert page.run(f"{solution}.getAnimations({{subtree: true}}).length") == 0


def test_a_downloaded_notebooks_links_lead_to_the_site(browser, built, tmp_path):
    page = browser.open(built / "01_baselines.html")
    page.send("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(tmp_path))
    page.run("document.querySelector('.btn-download-source-button').click()")
    deadline, file = time.monotonic() + 30, tmp_path / "01_baselines.ipynb"
    while not file.exists() and time.monotonic() < deadline:
        time.sleep(0.1)
    cells = json.loads(file.read_bytes())["cells"]
    prose = " ".join(cell["source"] for cell in cells if cell["cell_type"] == "markdown")
    links = [part.partition(")")[0].partition("#")[0] for part in prose.split("](")[1:]]
    ours = [Path(url2pathname(a, require_scheme=True)) for a in links if not a.startswith("https:")]
    assert built / "appendix" / "maths.html" in ours and all(map(Path.exists, ours))


def test_a_search_for_a_term_finds_its_entry(browser, built):
    page = browser.open(f"{(built / 'search.html').as_uri()}?q=EASE")
    page.wait("document.querySelector('.search a[href*=\"glossary.html\"]')", 20)


def test_a_repositorys_address_gives_a_link_and_a_binder_button(built):
    assert f'href="{REPOSITORY}"' in (built / "get.html").read_text()
    button = "mybinder.org/v2/gh/example/book/main?urlpath=lab/tree/notebooks/00_start.ipynb"
    assert button in (built / "00_start.html").read_text()


def test_the_archive_is_a_book_whose_wheel_can_make_the_archive_again(built, tmp_path):
    with zipfile.ZipFile(built / "_static" / "recommending-with-style.zip") as archive:
        archive.extractall(tmp_path)
    (wheel,) = (book := tmp_path / "recommending-with-style").glob("*.whl")
    assert f'href="_static/{wheel.name}"' in (built / "get.html").read_text()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(installed := tmp_path / "installed")
    assert list(installed.glob("*.data/data/share/jupyter/lab/settings/overrides.d/*.json"))
    script = f"""
import sys; sys.path.insert(0, {str(installed)!r})
from stylerec.book.runner import archive, project
assert archive.__file__.startswith({str(installed)!r})
assert (here := project.Project.find()).root.name == {book.name!r} and len(here.chapters()) > 8
archive.write_downloads(here, here.root.parent)
"""
    subprocess.run([sys.executable, "-c", script], cwd=book, check=True)
    with zipfile.ZipFile(wheel) as first, zipfile.ZipFile(tmp_path / wheel.name) as second:
        assert first.namelist() == second.namelist()
