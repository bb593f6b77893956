import numpy as np
import pytest
import torch
import transformers as hf

from stylerec.errors import StyleRecError
from stylerec.whisper.encoder import embed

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
    assert together[::-1][:2] == pytest.approx(embed(TEXTS[::-1][:2], folder), abs=1e-5)
    assert not np.allclose(together[0], together[-1], atol=1e-3)


def test_clip_is_read_at_its_end_token(save_encoder):
    folder = save_encoder("clip")
    tokens = hf.AutoTokenizer.from_pretrained(folder)(TEXTS[:1], return_tensors="pt")["input_ids"]
    with torch.no_grad():
        last = hf.CLIPModel.from_pretrained(folder).text_model(tokens).last_hidden_state[0, -1]
    assert embed(TEXTS, folder)[0] == pytest.approx((last / last.norm()).numpy(), abs=1e-5)


def test_a_model_that_does_not_load_is_named(tmp_path):
    with pytest.raises(StyleRecError, match="Could not load the model"):
        embed(TEXTS, tmp_path)
