"""The explorers in headless Chromium, against the models that their numbers came from."""

import json
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup

from stylerec.book import explorers
from stylerec.data import Clicks
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import LowRankDPP
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = (
    "--headless --no-sandbox --disable-gpu --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-quic --dump-dom"
)
PAGE = """<!doctype html><meta charset="utf-8"><script src="explorers.js"></script>{explorer}<pre></pre>
<script>addEventListener("load", () => {{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((element) => element.textContent);
  const choose = (name, value) => {{
    const [control] = all(`[name=${{name}}]`);
    control.value = value;
    for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind, {{bubbles: true}}));
  }};
  const seen = [];
  {steps}
  all("pre")[0].textContent = JSON.stringify(seen);
}})</script>"""

pytestmark = pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome")

ITEMS = pd.Index([f"i{n}" for n in range(20)])
TITLES = pd.Series([f'<b>"{n}" & $5</b></script>' for n in range(20)], ITEMS)
rng = np.random.default_rng(0)
CLICKS = Clicks.from_table(
    pd.DataFrame({"user_id": np.arange(900) // 3, "item_id": rng.choice(ITEMS, 900)}), ITEMS
)


@pytest.fixture
def browse(tmp_path, monkeypatch, root):
    """Takes the explorer last shown through some steps, and returns what they pushed on `seen`."""
    shown = []
    monkeypatch.setattr(
        "stylerec.book.page.display", lambda bundle, **_: shown.append(bundle["text/html"])
    )
    shutil.copy(root / "book/_static/explorers.js", tmp_path)

    def run(steps):
        (page := tmp_path / "page.html").write_text(PAGE.format(explorer=shown[-1], steps=steps))
        command = [
            BROWSER,
            *FLAGS.split(),
            f"--user-data-dir={tmp_path / 'profile'}",
            page.as_uri(),
        ]
        done = subprocess.run(command, capture_output=True, text=True, timeout=100, check=True)
        return json.loads(BeautifulSoup(done.stdout, "html.parser").pre.text)

    return run


def test_the_vectors_follow_the_pointer_and_the_keys(browse):
    explorers.vectors(pd.DataFrame([[2, 0], [1.5, 0.5]], ["socks", "hat"]))
    start, dragged, nudged = browse("""
        seen.push(texts("td"));
        const [tip, matrix] = [all("circle")[1], all("svg")[0].getScreenCTM()];
        const {x, y} = new DOMPoint(0, -1).matrixTransform(matrix);
        tip.dispatchEvent(new PointerEvent("pointermove", {buttons: 1, clientX: x, clientY: y}));
        seen.push(texts("td"));
        for (let n = 0; n < 10; n++) tip.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowUp"}));
        seen.push(texts("td"));""")
    assert start == ["11.8%", "47.1%", "29.4%", "11.8%", "0.49"]  # 1, 4, 2.5 and 1, over 8.5
    assert dragged == ["10.0%", "40.0%", "10.0%", "40.0%", "1.00"]
    assert nudged == ["4.0%", "16.0%", "16.0%", "64.0%", "1.00"]


def test_the_basket_is_completed_as_the_models_complete_it(browse):
    models = {
        "dpp": LowRankDPP(rank=5, steps=50),
        "ours": MixtureDPP(rank=5, components=3, steps=50),
    }
    explorers.basket({name: model.fit(CLICKS) for name, model in models.items()}, TITLES)
    seen = browse("""
        const look = () => seen.push([texts(".chip"), texts(".title"), texts("li small")]);
        choose("product", 4); look();
        all(".title")[6].click(); look();
        all(".chip")[0].click(); look();""")
    assert [len(chips) for chips, _, _ in seen] == [1, 2, 1]
    for chips, titles, chances in seen:
        cart = {"cart": ITEMS[(TITLES + " ✕").isin(chips)]}
        expected = pd.concat(model.recommend_from(cart, 5) for model in models.values())
        assert titles == TITLES[expected["item_id"]].tolist()
        assert [float(c[:-1]) for c in chances] == pytest.approx(100 * expected["score"], abs=0.1)


def test_the_list_is_the_one_that_injection_gives(browse):
    vectors, labels = np.float32(rng.normal(size=(20, 4))), np.eye(2, dtype="f")[np.arange(20) % 2]
    encoder = TextEncoder(steps=20).fit(CLICKS.matrix, vectors, labels)
    model, readers = SCR(encoder, hidden=8, latent=4, epochs=3).fit(CLICKS), CLICKS.rows([0, 1, 2])
    explorers.injection(model, readers, ["even", "odd"], TITLES, pd.DataFrame(labels))
    plain, steered, bold = browse("""
        choose("reader", 2); choose("style", 1); seen.push(texts(".title"));
        choose("strength", 4); seen.push(texts(".title"), texts("strong.title"));""")
    history = readers.matrix[[2]]
    for titles, scores in ((plain, model.score(history)), (steered, model.inject(history, [0, 1]))):
        assert (
            titles == TITLES.iloc[np.argsort(1e9 * history.toarray()[0] - scores[0])[:8]].tolist()
        )
    assert plain != steered and bold == [title for title in steered if title in set(TITLES[1::2])]
