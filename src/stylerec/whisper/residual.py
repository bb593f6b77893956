"""Towers that start from the frozen encoder's vector, and learn a correction to it."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding_bag, normalize

from stylerec.compute import seeded
from stylerec.training import Weights
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.training import Batch, Towers, contrastive_loss
from stylerec.words import stems, tokens

TEMPERATURE = 0.1
MAX_TERMS = 10_000


def terms(text: str) -> list[str]:
    """Stems, with the stop words kept, and each pair of neighbours: "no sleev" is one term."""
    found = list(map(_term, tokens(text)))
    return [*found, *map(" ".join, pairwise(found))] or [""]


@lru_cache(maxsize=200_000)
def _term(word: str) -> str:
    return (stems(word) or [word])[0]


class Tower(nn.Module):
    def __init__(self, centre: np.ndarray, words: nn.Parameter, hidden: int, drop: float) -> None:
        super().__init__()
        width, self.words, self.drop = len(centre), words, drop
        self.centre = nn.Buffer(torch.tensor(centre))
        self.first, self.last = nn.Linear(width, hidden), nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.last.weight)

    def forward(self, vectors: np.ndarray, counts: sparse.csr_matrix) -> Tensor:
        """The encoder's vector plus two corrections, which are both zero before training."""
        frozen = self._thinned(self._tensor(vectors) - self.centre)
        size = len(self.centre) ** 0.5  # a unit vector's numbers are too small for a new layer
        by_meaning = self.last(self._thinned(nn.functional.gelu(self.first(size * frozen)))) / size
        numbers, starts, weights = map(self._tensor, (counts.indices, counts.indptr, counts.data))
        by_words = embedding_bag(
            numbers, self.words, starts[:-1], mode="sum", per_sample_weights=self._thinned(weights)
        )
        return normalize(frozen + by_meaning + by_words)

    def _thinned(self, values: Tensor) -> Tensor:
        return dropout(values, self.drop, self.training)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.centre.device)


@dataclass(kw_only=True)
class ResidualTowers(Towers):
    frozen: FrozenEncoder | None = None
    hidden: int = 512
    dropout: float = 0.25
    epochs: int = 7
    learning_rate: float = 2e-3
    batch_size: int = 512
    seed: int = 0
    device: str = "cpu"
    learns = ("terms", "idf")

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        counter = _counter(max_features=MAX_TERMS).fit(train.requests + train.texts)
        self.terms, self.idf = counter.get_feature_names_out().tolist(), counter.idf_
        requests, items = map(counter.transform, (train.requests, train.texts))
        vectors = self._embedded(train.requests), self._embedded(train.texts)

        def loss(batch: Batch) -> Tensor:
            asked = towers[0](vectors[0][batch.requests], requests[batch.requests])
            offered = towers[1](vectors[1][batch.items], items[batch.items])
            return contrastive_loss(batch.scores(asked, offered) / TEMPERATURE, batch.is_right)

        with seeded(self.seed):
            self.towers = towers = self._towers([side.mean(axis=0) for side in vectors])
            rates: dict[nn.Module, float] = {towers.to(self.device): self.learning_rate}
            self._train(towers, rates, train.right, loss, validation)
        return self

    @torch.no_grad()
    def vectors(self, texts: list[str], side: int) -> np.ndarray:
        counter = _counter(vocabulary=self.terms)
        counter.idf_ = self.idf
        return self.towers[side](self._embedded(texts), counter.transform(texts)).cpu().numpy()

    def rebuild(self, saved: Weights) -> None:
        self.towers = self._towers([saved["towers"][f"{side}.centre"].numpy() for side in (0, 1)])

    def _towers(self, centres: list[np.ndarray]) -> nn.ModuleList:
        words = nn.Parameter(torch.zeros(len(self.terms), len(centres[0])))  # shared
        return nn.ModuleList(Tower(centre, words, self.hidden, self.dropout) for centre in centres)


def _counter(**vocabulary: object) -> TfidfVectorizer:
    return TfidfVectorizer(analyzer=terms, sublinear_tf=True, dtype=np.float32, **vocabulary)
