"""The pre-trained text encoder, and its frozen vector for each text."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoConfig, AutoModel, AutoTokenizer, CLIPTextModel

from stylerec.compute import wide_products
from stylerec.errors import StyleRecError
from stylerec.pretrained import load_once, loading, model_label, model_source
from stylerec.training import progress
from stylerec.words import in_another_script

MAX_TOKENS = 256
TOKENS_AT_ONCE = 2048
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def choose_encoder(encoder: str | Path, *collections: list[str]) -> str | Path:
    """For `auto`: the English encoder, unless a twentieth of some collection is in another script."""
    if encoder != "auto":
        return model_source(encoder)
    return MULTILINGUAL if any(map(_foreign_sample, collections)) else ENGLISH


def require_readable(encoder: str | Path, *collections: list[str]) -> None:
    """Refuse an encoder that lacks the texts' script. It would give them all much the same vector."""
    for texts in filter(None, map(_foreign_sample, collections)):
        with loading(encoder):
            tokenizer = AutoTokenizer.from_pretrained(encoder)
        ids = np.concatenate(tokenizer(texts, add_special_tokens=False)["input_ids"])
        if (unknown := np.mean(ids == tokenizer.unk_token_id)) > 0.2:
            raise StyleRecError(
                f"The encoder {model_label(encoder)} cannot read {unknown:.0%} of texts such as "
                f"{texts[0][:40]!r}. Use one that knows their script, such as {MULTILINGUAL}."
            )


def _foreign_sample(texts: list[str]) -> list[str]:
    sample = [text[:200] for text in texts[:: 1 + len(texts) // 1000] if text]
    foreign = list(filter(in_another_script, sample))
    return foreign if 20 * len(foreign) >= len(sample) else []


class Transformer(nn.Module):
    """A hub name or a folder, with its tokenizer. BERT's kin, XLNet and CLIP all load."""

    def __init__(self, encoder: str | Path, max_tokens: int = MAX_TOKENS) -> None:
        super().__init__()
        with loading(encoder):
            self.tokenizer = AutoTokenizer.from_pretrained(encoder)
            self.is_clip = AutoConfig.from_pretrained(encoder).model_type.startswith("clip")
            kind = CLIPTextModel if self.is_clip else AutoModel
            # On a CPU, plain attention trains on short texts faster than the fused kind.
            self.model = kind.from_pretrained(
                encoder, dtype=torch.float32, attn_implementation="eager"
            )
        positions = getattr(self.model.config, "max_position_embeddings", -1)  # XLNet has no limit
        self.limit = min(max_tokens, positions) if positions > 0 else max_tokens
        self.width: int = self.model.config.hidden_size

    def tokenize(self, texts: list[str]) -> list[Tensor]:
        """Each text's token numbers. A long text is cut, and one with no tokens gets a blank."""
        chunks = (texts[start : start + 5000] for start in range(0, len(texts), 5000))
        read = (self.tokenizer(some, truncation=True, max_length=self.limit) for some in chunks)
        found = (ids for chunk in read for ids in chunk["input_ids"])
        return [torch.tensor(ids or [self.tokenizer.pad_token_id or 0]) for ids in found]

    def forward(self, tokens: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Texts × positions × width, and which of those positions hold a token.

        Padding goes on the right even for XLNet, whose tokenizer puts it on the left: its
        positions are relative, so the side makes no difference to the tokens' vectors.
        """
        ids = pad_sequence(tokens, batch_first=True, padding_value=-1).to(self.model.device)
        real = ids >= 0
        return self.model(ids.clamp(min=0), attention_mask=real.long()).last_hidden_state, real


def by_length(tokens: list[Tensor], budget: int = TOKENS_AT_ONCE) -> list[np.ndarray]:
    """Groups of texts of like length and about `budget` tokens, so that little is padded."""
    lengths = np.array([len(ids) for ids in tokens])
    order = np.argsort(lengths, kind="stable")
    return np.split(order, 1 + np.flatnonzero(np.diff(lengths[order].cumsum() // budget)))


@dataclass
class FrozenEncoder:
    """`embed`, with each text's vector worked out once."""

    source: str | Path
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.source, self._known = model_source(self.source), dict[str, np.ndarray]()

    def __reduce__(self) -> tuple[type, tuple[str | Path, str]]:
        return FrozenEncoder, (self.source, self.device)  # a copy starts with no vectors

    def vectors(self, texts: list[str]) -> np.ndarray:
        known = self._known
        if new := self.unknown(texts):
            known.update(zip(new, embed(new, self.source, self.device), strict=True))
        return np.stack([known[text] for text in texts])

    def unknown(self, texts: list[str]) -> list[str]:
        return sorted(set(texts) - self._known.keys())

    def remember(self, texts: list[str], vectors: np.ndarray) -> None:
        self._known.update(zip(texts, vectors, strict=True))

    def restore(self, texts: list[str], vectors: np.ndarray) -> None:
        """Know just these stored vectors, once one of them has been seen to be still right."""
        (again,) = embed(texts[:1], self.source, self.device)
        if again.shape != vectors[0].shape or again @ vectors[0] < 0.9999:
            raise StyleRecError(
                f"The encoder {self.source} has changed since this search was fitted. Put the old "
                "one back, or fit the search again."
            )
        self._known = dict(zip(texts, vectors, strict=True))


def _frozen(encoder: str | Path, device: str) -> Transformer:
    return Transformer(encoder).to(device).eval()


@torch.no_grad()
@wide_products()
def embed(texts: list[str], encoder: str | Path, device: str = "cpu") -> np.ndarray:
    """A unit vector per text, whatever else is in the list. `encoder` is a hub name or a folder.

    CLIP is read at its end token, as it was trained. Other models give the mean over their tokens.
    """
    transformer = load_once(_frozen, encoder, device)
    vectors = np.zeros((len(texts), transformer.width), dtype=np.float32)
    if not texts:
        return vectors
    groups = by_length(tokens := transformer.tokenize(texts))
    for number in progress(len(groups), "embedding texts"):
        states, real = transformer([tokens[row] for row in groups[number]])
        if transformer.is_clip:
            pooled = states[torch.arange(len(states)), real.sum(dim=1) - 1]
        else:
            pooled = (states * real[..., None]).sum(dim=1)
        vectors[groups[number]] = nn.functional.normalize(pooled).cpu().numpy()
    return vectors
