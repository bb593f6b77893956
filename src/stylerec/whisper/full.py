"""Whisper: one fine-tuned transformer, under a bi-LSTM for requests and another for items."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from stylerec.compute import fast_products, seeded, wide_products
from stylerec.errors import check_name
from stylerec.pretrained import model_source
from stylerec.whisper.encoder import Transformer, by_length
from stylerec.whisper.keywords import CATEGORIES, highlight
from stylerec.whisper.packing import read_packed
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.training import Batch, Towers, contrastive_loss


def cosine_loss(cosines: Tensor, is_right: Tensor) -> Tensor:
    """Pull a right pair's cosine up to 1, and push a wrong pair's down to 0, but no further."""
    return torch.where(is_right, 1 - cosines, cosines.clamp(min=0)).mean()


class BiLSTM(nn.Module):
    """Reads the tokens' vectors in both directions, and averages its states into a unit vector."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(width, hidden, batch_first=True)
        self.backwards = nn.LSTM(width, hidden, batch_first=True)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        # Each text is reversed within its own length, so both directions meet the padding last.
        last = real.sum(dim=1, keepdim=True) - 1
        mirror = (last - torch.arange(real.shape[1]).to(last)).clamp(min=0)
        reversed_states = states.take_along_dim(mirror[..., None], dim=1)
        read = torch.cat([self.forwards(states)[0], self.backwards(reversed_states)[0]], dim=2)
        return nn.functional.normalize((read.float() * real[..., None]).sum(dim=1))


@dataclass(kw_only=True)
class Whisper(Towers):
    """All of the transformer is fine-tuned but its table of tokens, most of which never occur."""

    encoder: str | Path
    keywords: str = CATEGORIES  # empty turns highlighting off
    hidden: int = 128
    max_tokens: int = 128
    epochs: int = 2
    learning_rate: float = 5e-4
    encoder_rate: float = 2e-5
    batch_size: int = 128
    negatives: str = "random"
    loss: str = "cosine"  # or "contrastive", which is not the paper's
    seed: int = 0
    device: str = "cpu"
    learns = ("transformer",)

    def __post_init__(self) -> None:
        self.encoder = model_source(self.encoder)

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        """Train everything together, and keep the epoch with the best validation MRR."""
        check_name(self.loss, ["cosine", "contrastive"], "loss")

        def loss(batch: Batch) -> Tensor:
            with fast_products(self.device):
                asked = self._read(0, [requests[row] for row in batch.requests])
                offered = self._read(1, [items[row] for row in batch.items])
            cosines = batch.scores(asked, offered)
            if self.loss == "cosine":
                return cosine_loss(cosines, batch.is_right)
            return contrastive_loss(cosines / 0.1, batch.is_right)

        with seeded(self.seed):
            self.rebuild()
            self.transformer.model.get_input_embeddings().requires_grad_(False)
            for part in self.transformer.modules():
                if isinstance(part, nn.Dropout):  # it takes a fifth of the time on a CPU
                    part.p = 0
            self.towers[1].load_state_dict(self.towers[0].state_dict())  # they start as twins
            network = nn.ModuleList([self.transformer, self.towers]).to(self.device)
            requests, items = map(
                self._tokenize, (train.requests, train.texts), (0, 1), strict=True
            )
            rates = {self.transformer: self.encoder_rate, self.towers: self.learning_rate}
            self._train(network, rates, train.right, loss, validation)
        return self

    def _validate(self, pairs: Pairs) -> np.ndarray:
        with fast_products(self.device):
            return self.score(pairs)

    @torch.no_grad()
    @wide_products()
    def vectors(self, texts: list[str], side: int) -> np.ndarray:
        return self._read(side, self._tokenize(texts, side)).cpu().numpy()

    def rebuild(self, saved: object = None) -> None:
        self.transformer = Transformer(self.encoder, self.max_tokens)
        self.towers = nn.ModuleList(BiLSTM(self.transformer.width, self.hidden) for _ in "ri")

    def _tokenize(self, texts: list[str], side: int) -> list[Tensor]:
        marked = texts if side else [highlight(request, self.keywords) for request in texts]
        return self.transformer.tokenize(marked)

    def _read(self, side: int, tokens: list[Tensor]) -> Tensor:
        if self.towers.training and self.transformer.model.config.model_type == "bert":
            return self.towers[side](*read_packed(self.transformer.model, tokens))
        groups = by_length(tokens, budget=640)
        read = [self.towers[side](*self.transformer([tokens[i] for i in g])) for g in groups]
        return torch.cat(read)[np.argsort(np.concatenate(groups))]
