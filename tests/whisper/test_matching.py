from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from rank_bm25 import BM25Okapi
from scipy.sparse import csr_array

from stylerec.evaluation.ranking import rank, recall
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.lite import Embedded, WhisperLite, matching_loss
from stylerec.whisper.pairs import split_requests
from stylerec.words import stems


def test_bm25_matches_the_library_called_per_request(boutique):
    texts = boutique.shop.texts().tolist()
    requests = [*boutique.shop["requests"]["request"][:20], "red red lace", "", "zzz"]
    index = BM25Okapi([stems(text) for text in texts])
    assert bm25_scores(requests, texts) == pytest.approx(
        np.array([index.get_scores(stems(r)) for r in requests])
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
    loss = matching_loss(torch.tensor([[2.0, 0], [0, 2]]), torch.eye(2).bool())
    miss = np.log(1 + np.exp(-2))
    assert loss.item() == pytest.approx((miss + np.log(2)) / 2 + miss)


def test_two_requests_for_one_item_are_not_each_others_negatives():
    scores = torch.zeros(3, 3, requires_grad=True)
    is_right = torch.tensor([[1, 1, 0], [1, 1, 0], [0, 0, 1]]).bool()
    matching_loss(scores, is_right).backward()
    assert (scores.grad[is_right] <= 0).all() and (scores.grad[~is_right] > 0).all()


def test_towers_learn_a_planted_translation_and_nothing_from_shuffled_pairs():
    rng = np.random.default_rng(0)
    items = rng.normal(size=(700, 16))
    requests = items @ rng.normal(size=(16, 16))
    test = Embedded(requests[600:], items[600:], csr_array(np.eye(100)))

    def found(order):
        train = Embedded(requests[:500], items[order], csr_array(np.eye(500)))
        validation = Embedded(requests[500:600], items[500:600], test.right)
        model = WhisperLite(hidden=64, output=16, dropout=0.1, epochs=15).fit(train, validation)
        return recall(rank(model.score(test.requests, test.items), test.right), 10).mean()

    assert found(np.arange(500)) > 0.8 and found(rng.permutation(500)) < 0.25
