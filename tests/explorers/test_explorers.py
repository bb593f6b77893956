"""The explorers in headless Chromium, against the models that their numbers came from."""

import shutil

import numpy as np
import pandas as pd
import pytest

from stylerec.book import explorers
from stylerec.data import Clicks
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import LowRankDPP
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

PAGE = """<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<link rel="stylesheet" href="explorers.css"><script src="explorers.js"></script>
<body style="margin-bottom: 3000px">{explorer}</body>"""

ITEMS = pd.Index([f"i{n}" for n in range(20)])
TITLES = pd.Series([f'<b>"{n}" & $5</b></script>' for n in range(20)], ITEMS)
TOY = pd.DataFrame([[2, 0], [1.5, 0.5]], ["socks", "hat"])
rng = np.random.default_rng(0)
CLICKS = Clicks.from_table(
    pd.DataFrame({"user_id": np.arange(900) // 3, "item_id": rng.choice(ITEMS, 900)}), ITEMS
)


@pytest.fixture
def browse(browser, tmp_path, monkeypatch, root):
    """Opens the explorer last shown."""
    shown = []
    monkeypatch.setattr(
        "stylerec.book.page.display", lambda bundle, **_: shown.append(bundle["text/html"])
    )
    for name in ("explorers.js", "explorers.css"):
        shutil.copy(root / "book/_static" / name, tmp_path)

    def run(phone=False):
        (page := tmp_path / "page.html").write_text(PAGE.format(explorer=shown[-1]), "utf-8")
        return browser.open(page, phone)

    return run


def at(page, x, y):
    """Where a point of the vectors' plane is on the screen."""
    matrix = "document.querySelector('svg').getScreenCTM()"
    return page.run(
        f"(({{x, y}}) => ({{x, y}}))(new DOMPoint({x}, {-y}).matrixTransform({matrix}))"
    )


@pytest.mark.parametrize("phone", [False, True])
def test_a_vector_follows_a_mouse_or_a_finger_and_the_page_stays_still(browse, phone):
    explorers.vectors(TOY)
    page = browse(phone)
    assert page.texts("td") == ["1.00", "11.8%", "47.1%", "29.4%", "11.8%", "0.49"]  # over 8.5
    page.drag(at(page, 1.5, 0.5), at(page, 0, 2))
    assert page.texts("td") == ["4.00", "4.0%", "16.0%", "16.0%", "64.0%", "1.00"]
    assert page.run("scrollY") == 0
    page.drag(at(page, 0, 2), at(page, 0.02, 0.01))
    assert page.texts("td") == [
        "0.00",
        "20.0%",
        "80.0%",
        "0.0%",
        "0.0%",
        "none: an item never sells",
    ]


def test_a_finger_beside_the_vectors_still_scrolls(browse):
    explorers.vectors(TOY)
    page = browse(phone=True)
    page.drag(at(page, -2, -2), at(page, -2, 2))
    assert page.run("scrollY") > 50


def test_a_vector_follows_the_keys(browse):
    explorers.vectors(TOY)
    page = browse()
    page.press("Tab", "Tab", *["ArrowLeft"] * 15, *["ArrowUp"] * 5)
    assert page.texts("td") == ["2.00", "10.0%", "40.0%", "10.0%", "40.0%", "1.00"]


@pytest.fixture(scope="module")
def models():
    kinds = {"dpp": LowRankDPP(rank=5, steps=50), "mix": MixtureDPP(rank=5, components=3, steps=50)}
    return {name: model.fit(CLICKS) for name, model in kinds.items()}


def test_the_basket_agrees_with_the_library_from_no_items_to_the_rank(browse, models):
    explorers.basket(models, TITLES)
    page = browse()
    for size in range(6):
        cart = {"cart": ITEMS[(TITLES + " ✕").isin(page.texts(".chip"))]}
        assert len(cart["cart"]) == size
        expected = pd.concat(model.recommend_from(cart, 5) for model in models.values())
        assert page.texts(".title") == TITLES[expected["item_id"]].tolist()
        scores = [float(text.strip("<%")) for text in page.texts("li small")]
        assert scores == pytest.approx(expected["score"] * (100 if 0 < size < 5 else 1), abs=0.1)
        page.click(".title", 6)
    assert len(page.texts(".chip")) == 5
    assert "5 of at most 5 items" in page.texts("[role=status]")[0]
    page.click(".clear")
    assert page.texts(".chip") == []


def test_a_double_click_adds_or_removes_one_item(browse, models):
    explorers.basket(models, TITLES)
    page = browse()
    for size in (1, 2, 3):
        page.click(".title", 1, times=2)
        assert len(page.texts(".chip")) == size
    page.click(".chip", times=2)
    assert len(page.texts(".chip")) == 2


def test_the_basket_works_from_the_keyboard(browse, models):
    names = ["sock", "shawl", "shoe", "x" * 200, *(f"Top {n}" for n in range(10, 26))]
    explorers.basket(models, pd.Series(names, ITEMS))
    page = browse()
    assert page.texts("option")[1:] == ["shawl", "shoe", "sock", *names[4:], "x" * 69 + "…"]
    page.press("Tab", *"sho")
    assert page.texts(".chip") == []
    page.press("Enter")
    assert page.texts(".chip") == ["shoe ✕"]
    page.press(*["Tab"] * 4, "Enter", "Enter")  # past Add, Clear and the chip, to the first offer
    assert len(page.texts(".chip")) == 3 and page.texts(":focus") == page.texts(".title")[:1]


def test_the_list_is_the_one_that_injection_gives(browse):
    vectors, labels = np.float32(rng.normal(size=(20, 4))), np.eye(2, dtype="f")[np.arange(20) % 2]
    encoder = TextEncoder(steps=20).fit(CLICKS.matrix, vectors, labels)
    model, readers = SCR(encoder, hidden=8, latent=4, epochs=3).fit(CLICKS), CLICKS.rows([0, 1, 2])
    explorers.injection(model, readers, ["even", "odd"], TITLES, pd.DataFrame(labels))
    page = browse()
    assert page.texts("output") == ["1"] and "her plain list" in page.texts(".scale")[0]
    page.choose(reader=2, style=1, strength=0)
    assert page.texts("output") == ["0"]
    plain = page.texts(".title")
    page.choose(strength=4)
    steered, bold = page.texts(".title"), page.texts("strong.title")
    history = readers.matrix[[2]]
    for titles, scores in ((plain, model.score(history)), (steered, model.inject(history, [0, 1]))):
        assert (
            titles == TITLES.iloc[np.argsort(1e9 * history.toarray()[0] - scores[0])[:8]].tolist()
        )
    assert plain != steered and bold == [title for title in steered if title in set(TITLES[1::2])]
