"""Text that is not in the Latin alphabet."""

import numpy as np
import pandas as pd
import pytest

from stylerec.data import Shop
from stylerec.errors import StyleRecError
from stylerec.recommenders.carousels import attribute_carousels
from stylerec.scr.wordvectors import item_vectors
from stylerec.whisper import encoder
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.study import Study
from stylerec.words import tokens

TITLES = [
    colour + kind for kind in ("连衣裙", "运动鞋") for colour in ("红色", "蓝色", "黑色", "白色")
]
SHOP = Shop("any", {"items": pd.DataFrame({"item_id": list("abcdefgh"), "title": TITLES})})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Red T-shirt_XL", "red t shirt xl"),
        ("लाल साड़ी", "लाल साड़ी"),
        ("XL红裙 ❤️", "xl 红 红裙 裙"),
        ("Cafe\N{COMBINING ACUTE ACCENT} ПЛАТЬЕ", "café платье"),
        ("สีแดง", "สี สีแ แ แด ด ดง ง"),
    ],
)
def test_tokens(text, expected):
    assert tokens(text) == expected.split()


@pytest.mark.parametrize(
    ("requests", "texts"),
    [
        (["我想要红色的连衣裙", "有黑色运动鞋吗"], ["红色连衣裙", "黑色运动鞋", "白色衬衫"]),
        (["मुझे लाल साड़ी चाहिए", "नीला कुर्ता"], ["लाल साड़ी", "नीला कुर्ता", "काली सड़क"]),
        (
            ["赤いワンピースが欲しい", "黒のスニーカー"],
            ["赤ワンピース", "黒スニーカー", "白シャツ"],
        ),
    ],
)
def test_bm25_finds_each_requests_own_item(requests, texts):
    assert bm25_scores(requests, texts).argmax(axis=1).tolist() == [0, 1]


def test_garments_of_a_kind_share_vectors_and_a_carousel():
    vectors = item_vectors(TITLES * 20)[:8]
    assert (vectors[:4] @ vectors[:4].T).mean() > (vectors[:4] @ vectors[4:].T).mean() + 50
    assert attribute_carousels(SHOP.column("title"), 20)["衣裙"].tolist() == [1] * 4 + [0] * 4


def test_auto_takes_an_encoder_that_can_read_the_shop(boutique):
    assert Study(Pairs.catalogue(SHOP), None, "auto").encoder == encoder.MULTILINGUAL
    assert Study(Pairs.catalogue(boutique.shop), None, "auto").encoder == encoder.ENGLISH


def test_a_named_encoder_that_cannot_is_refused(save_encoder):
    study = Study(catalogue := Pairs.catalogue(SHOP), None, save_encoder("bert"))
    assert np.argmax(study.fit("bm25").score(catalogue.asking(["蓝色的连衣裙"]))) == 1
    with pytest.raises(StyleRecError, match="cannot read 100% of texts such as '红色连衣裙'"):
        study.fit("zero-shot")
