from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from rank_bm25 import BM25Okapi
from scipy.sparse import csr_array

from stylerec.evaluation.ranking import rank, recall
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.full import cosine_loss
from stylerec.whisper.fusion import learn_weights
from stylerec.whisper.keywords import highlight
from stylerec.whisper.lite import WhisperLite, matching_loss
from stylerec.whisper.pairs import Pairs, split_requests
from stylerec.whisper.training import Towers, contrastive_loss
from stylerec.words import stems


def test_bm25_matches_the_library_called_per_request(boutique):
    texts = boutique.shop.texts().tolist()
    requests = [*boutique.shop["requests"]["request"][:20], "red red lace", "", "zzz"]
    index = BM25Okapi([stems(text) for text in texts])
    assert bm25_scores(requests, texts) == pytest.approx(
        np.array([index.get_scores(stems(r)) for r in requests]), abs=1e-6
    )


def test_no_wording_is_on_two_sides_and_open_requests_are_in_none(boutique):
    table = boutique.shop["requests"]
    shouted = pd.concat(
        [table, table.assign(request=table["request"].str.upper())], ignore_index=True
    )
    split = split_requests(
        replace(boutique.shop, tables=boutique.shop.tables | {"requests": shouted}), 0
    )
    sides = [
        {r.lower() for r in part.requests} for part in (split.train, split.validation, split.test)
    ]
    assert (
        sum(map(len, sides))
        == len(set.union(*sides))
        == table.query("item_id != ''")["request"].nunique()
    )
    assert len(split.test.items) == len(boutique.shop.item_ids)


def test_the_loss_by_hand():
    loss = matching_loss(torch.tensor([[2.0, 0]] * 2), torch.tensor([[True, False]] * 2))
    miss = np.log(1 + np.exp(-2))
    assert loss.item() == pytest.approx((miss + np.log(2)) / 2 + miss)


def test_whispers_loss_is_torchs_cosine_embedding_loss():
    a, b = torch.randn(2, 40, 5, generator=torch.manual_seed(0))
    is_right = torch.arange(40) % 2 == 0
    expected = torch.nn.functional.cosine_embedding_loss(a, b, 2 * is_right - 1)
    assert cosine_loss(torch.cosine_similarity(a, b), is_right) == pytest.approx(expected.item())


@pytest.mark.parametrize("loss", [matching_loss, cosine_loss, contrastive_loss])
@pytest.mark.parametrize("negatives", ["in-batch", "random"])
def test_two_requests_for_one_item_are_not_each_others_negatives(loss, negatives):
    right, items = csr_array([[1, 0], [1, 0], [0, 1]]), np.array([0, 0, 1])
    batch = Towers(negatives=negatives)._batch(np.arange(3), items, right, "cpu")
    asked = torch.full((3, 3), 0.5, requires_grad=True)  # against the identity, these are scores
    loss(batch.scores(asked, torch.eye(3)), batch.is_right).backward()
    same = torch.tensor(items[:, None] == items)
    assert (asked.grad[same] <= 0).all() and (asked.grad[~same] >= 0).all()
    assert (asked.grad[~same] > 0).sum() == (4 if negatives == "in-batch" else 2)


def test_highlighting_marks_whole_words_and_keeps_the_rest():
    assert (
        highlight("No DRESSES, an address, a T-shirt")
        == "No [ DRESSES ], an address, a T-[ shirt ]"
    )
    assert (
        highlight("a dress", "") == "a dress"
        and highlight("two drills", "drill") == "two [ drills ]"
    )


def test_the_weights_of_a_planted_softmax_are_recovered():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 4000, 20))
    chosen = (1.5 * a - 0.5 * b + rng.gumbel(size=(4000, 20))).argmax(axis=1)
    stacked = np.stack([a, b, noise, np.ones_like(a)])
    found = learn_weights(stacked, csr_array(np.eye(20)[chosen]))
    assert found == pytest.approx([1.5, -0.5, 0, 0], abs=0.08)


def test_noise_spoils_the_stated_share_and_leaves_the_pairs_alone(boutique):
    clean = split_requests(boutique.shop, 0).train
    before = clean.right.copy()
    kept = clean.with_noise(0.3, 0).right.multiply(clean.right).sum() / clean.right.sum()
    assert kept == pytest.approx(0.7, abs=0.02) and (clean.right != before).nnz == 0


def test_towers_learn_a_planted_translation_and_nothing_from_shuffled_pairs():
    rng = np.random.default_rng(0)
    items = rng.normal(size=(700, 16))
    requests = items @ rng.normal(size=(16, 16))
    names = {side: [f"{side}{n}" for n in range(700)] for side in "ri"}
    frozen = FrozenEncoder("planted")
    frozen.remember(names["r"] + names["i"], np.vstack([requests, items]))

    def pairs(rows, order=None):
        texts = [names["i"][n] for n in (rows if order is None else order)]
        right = csr_array(np.eye(len(texts)))
        return Pairs([names["r"][n] for n in rows], pd.Index(texts), texts, texts, right)

    def found(order):
        model = WhisperLite(frozen, hidden=64, output=16, dropout=0.1, epochs=15)
        model.fit(pairs(range(500), order), pairs(range(500, 600)))
        return recall(rank(model.score(test := pairs(range(600, 700))), test.right), 10).mean()

    assert found(np.arange(500)) > 0.8 and found(rng.permutation(500)) < 0.25
