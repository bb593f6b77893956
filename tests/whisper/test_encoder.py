import numpy as np
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import pairwise_accuracy, rank
from stylerec.saving import load_model, save_model
from stylerec.whisper.clip import frozen_encoder
from stylerec.whisper.encoder import FrozenEncoder, Transformer, embed
from stylerec.whisper.full import Whisper
from stylerec.whisper.packing import first_fit, read_packed
from stylerec.whisper.pairs import split_requests
from stylerec.whisper.study import Study
from stylerec.whisper.tuned import TunedEncoder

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


def test_a_study_reads_clip_through_its_projection_and_saving_keeps_either_reading(
    save_encoder, boutique, tmp_path
):
    folder, split = save_encoder("clip"), split_requests(boutique.shop, 0)
    clip, tokenizer = hf.CLIPModel.from_pretrained(folder), hf.AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer(TEXTS[:1], return_tensors="pt")["input_ids"]
    theirs = torch.nn.functional.normalize(clip.get_text_features(tokens).pooler_output).detach()
    save_model([Study.of(split, folder).frozen, FrozenEncoder(folder)], tmp_path)
    projected, plain = load_model(tmp_path)
    assert projected.vectors(TEXTS[:1]) == pytest.approx(theirs.numpy(), abs=1e-5)
    assert plain.vectors(TEXTS[:1]) == pytest.approx(embed(TEXTS[:1], folder), abs=1e-5)


def test_a_clip_with_no_projection_gets_no_random_one(save_encoder):
    folder = save_encoder("clip")
    hf.CLIPTextModel.from_pretrained(folder).save_pretrained(folder)
    assert frozen_encoder(folder).vectors(TEXTS) == pytest.approx(embed(TEXTS, folder), abs=1e-5)


@pytest.mark.parametrize("kind", ["bert", "xlnet"])
def test_fine_tuning_starts_from_zero_shot_and_learns(save_encoder, kind, boutique):
    folder, split = save_encoder(kind), split_requests(boutique.shop, 0)
    still, moved = (
        TunedEncoder(encoder=folder, encoder_rate=rate, epochs=epochs).fit(split.train)
        for rate, epochs in ((1e-12, 1), (0.02, 6))
    )
    assert still.vectors(TEXTS[:3], 0) == pytest.approx(embed(TEXTS[:3], folder), abs=1e-3)
    before, after = (
        pairwise_accuracy(rank(model.score(split.test), split.test.right)).mean()
        for model in (still, moved)
    )
    assert after > before + 0.02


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
