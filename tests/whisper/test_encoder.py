import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.utils import rnn

from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import pairwise_accuracy, rank
from stylerec.whisper.encoder import Transformer, embed
from stylerec.whisper.full import BiLSTM, Whisper
from stylerec.whisper.packing import first_fit, read_packed
from stylerec.whisper.pairs import split_requests
from stylerec.whisper.study import Study

TEXTS = [
    "red dress",
    "show me something long in navy",
    "",
    "lace " * 2000,
    "赤いドレス",
    "pink lace",
]


@pytest.mark.parametrize("kind", ["bert", "clip", "xlnet"])
def test_a_vector_does_not_depend_on_its_batch(save_encoder, kind):
    folder = save_encoder(kind)
    together = embed(TEXTS, folder)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1)
    assert together == pytest.approx(np.vstack([embed([t], folder) for t in TEXTS]), abs=1e-5)
    assert not np.allclose(together[0], together[-1], atol=1e-3)


def test_clip_is_read_at_its_end_token(save_encoder):
    folder = save_encoder("clip")
    tokens = hf.AutoTokenizer.from_pretrained(folder)(TEXTS[:1], return_tensors="pt")["input_ids"]
    with torch.no_grad():
        last = hf.CLIPModel.from_pretrained(folder).text_model(tokens).last_hidden_state[0, -1]
    assert embed(TEXTS, folder)[0] == pytest.approx((last / last.norm()).numpy(), abs=1e-5)


def test_xlnet_agrees_with_its_own_left_padding(save_encoder):
    folder = save_encoder("xlnet")
    batch = hf.AutoTokenizer.from_pretrained(folder)(TEXTS[:2], padding=True, return_tensors="pt")
    assert batch["attention_mask"][0, 0] == 0
    with torch.no_grad():
        states = hf.XLNetModel.from_pretrained(folder)(**batch).last_hidden_state
    mean = states[0, batch["attention_mask"][0] > 0].mean(dim=0)
    assert embed(TEXTS, folder)[0] == pytest.approx((mean / mean.norm()).numpy(), abs=1e-5)


@pytest.mark.parametrize("kind", ["bert", "clip", "xlnet"])
def test_whisper_tunes_its_own_copy_and_a_score_does_not_depend_on_padding(
    save_encoder, kind, boutique
):
    folder, split = save_encoder(kind), split_requests(boutique.shop, 0)
    frozen = embed(TEXTS, folder)
    model = Whisper(encoder=folder, hidden=8, epochs=1).fit(split.train)
    Study.of(split, folder).fit("whisper-lite", epochs=1)
    assert np.array_equal(embed(TEXTS, folder), frozen)
    before, after = Transformer(folder).state_dict(), model.transformer.state_dict()
    assert sum(not torch.equal(before[name], after[name]) for name in before) > 5
    for side in (0, 1):
        alone = np.vstack([model.vectors([text], side) for text in TEXTS])
        assert model.vectors(TEXTS, side) == pytest.approx(alone, abs=1e-5)


def test_packed_texts_read_and_learn_as_padded_ones_do(save_encoder, boutique):
    transformer = Transformer(save_encoder("bert"), max_tokens=70).eval()
    for texts in (TEXTS, boutique.shop["requests"]["request"][:50].tolist(), TEXTS[:1]):
        tokens, found = transformer.tokenize(texts), []
        for states, real in (transformer(tokens), read_packed(transformer.model, tokens)):
            table = transformer.model.embeddings.position_embeddings.weight
            found.append(
                (real, states[real], *torch.autograd.grad(states[real][:, 0].sum(), table))
            )
        torch.testing.assert_close(*found, rtol=1e-3, atol=1e-3)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=40))
def test_packed_texts_never_overlap_or_cross_the_end_of_a_row(lengths):
    starts = first_fit(np.array(lengths), 20)
    slots = [range(start, start + length) for start, length in zip(starts, lengths, strict=True)]
    assert len(set().union(*slots)) == sum(lengths)
    assert all(text[0] // 20 == text[-1] // 20 for text in slots)
    assert starts.max() // 20 <= 2 * sum(lengths) / 20  # at most one row is half empty


def test_the_bilstm_matches_torchs_on_packed_texts():
    torch.manual_seed(0)
    ours, theirs = BiLSTM(4, 3), torch.nn.LSTM(4, 3, bidirectional=True, batch_first=True)
    reverse = {f"{name}_reverse": value for name, value in ours.backwards.state_dict().items()}
    theirs.load_state_dict(ours.forwards.state_dict() | reverse)
    states, lengths = torch.randn(3, 5, 4), torch.tensor([5, 3, 1])
    packed = theirs(rnn.pack_padded_sequence(states, lengths, batch_first=True))[0]
    expected = torch.nn.functional.normalize(rnn.pad_packed_sequence(packed, True)[0].sum(dim=1))
    assert torch.allclose(ours(states, torch.arange(5) < lengths[:, None]), expected, atol=1e-6)


def test_whisper_learns_the_planted_requests(save_encoder, boutique):
    split = split_requests(boutique.shop, 0)
    model = Whisper(
        encoder=save_encoder("bert"), hidden=32, epochs=12, learning_rate=0.01, encoder_rate=0.003
    )
    scores = model.fit(split.train).score(split.test)
    assert pairwise_accuracy(rank(scores, split.test.right)).mean() > 0.7


def test_a_model_that_does_not_load_is_named(tmp_path):
    with pytest.raises(StyleRecError, match="Could not load the model"):
        embed(TEXTS, tmp_path)
