"""WhisperLite: two small networks over frozen text vectors, joined by a dot product."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from stylerec.compute import seeded
from stylerec.training import Weights
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.training import Batch, Towers, contrastive_loss


def matching_loss(
    scores: Tensor, is_right: Tensor, yes_no: float = 1, contrastive: float = 1
) -> Tensor:
    """Each row holds a request's scores: for its own item first, then for the other pairs' items."""
    # The yes-or-no term takes two columns: her own item, and one of the others.
    one_by_one = binary_cross_entropy_with_logits(scores[:, :2], is_right[:, :2].float())
    return yes_no * one_by_one + contrastive * contrastive_loss(scores, is_right)


@dataclass
class WhisperLite(Towers):
    frozen: FrozenEncoder | None = None
    hidden: int = 512
    output: int = 128
    dropout: float = 0.3
    learning_rate: float = 1e-3
    seed: int = 0
    device: str = "cpu"
    yes_no: float = 1  # the weight of the binary cross-entropy
    contrastive: float = 1  # and of the contrastive term

    def fit(self, train: Pairs, validation: Pairs | None = None) -> Self:
        """Train both towers, and keep the epoch with the best validation MRR."""
        requests, items = (self._tensor(self._embedded(t)) for t in (train.requests, train.texts))

        def loss(batch: Batch) -> Tensor:
            asked, offered = towers[0](requests[batch.requests]), towers[1](items[batch.items])
            scores = batch.scores(asked, offered)
            return matching_loss(scores, batch.is_right, self.yes_no, self.contrastive)

        with seeded(self.seed):
            self.towers = towers = nn.ModuleList(self._tower(items.shape[1]) for _ in "ri")
            rates: dict[nn.Module, float] = {towers.to(self.device): self.learning_rate}
            self._train(towers, rates, train.right, loss, validation)
        return self

    def vectors(self, texts: list[str], side: int) -> np.ndarray:
        return self.outputs(self._embedded(texts), side)

    @torch.no_grad()
    def outputs(self, embedded: np.ndarray, side: int) -> np.ndarray:
        """One tower's, from the frozen encoder's vectors."""
        return self.towers[side](self._tensor(embedded)).cpu().numpy()

    def rebuild(self, saved: Weights) -> None:
        width = len(saved["towers"]["0.0.running_mean"])
        self.towers = nn.ModuleList(self._tower(width) for _ in "ri")

    def _tower(self, width: int) -> nn.Sequential:
        return nn.Sequential(
            nn.BatchNorm1d(width, affine=False),  # standardises the encoder's vectors
            nn.Dropout(self.dropout),
            nn.Linear(width, self.hidden),
            nn.ReLU(),
            nn.Dropout(self.dropout),
            nn.Linear(self.hidden, self.output),
        )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
