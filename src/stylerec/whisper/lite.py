"""WhisperLite: two small networks over frozen text vectors, joined by a dot product."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from stylerec.compute import BestEpoch, progress, seeded
from stylerec.evaluation.ranking import rank, reciprocal_rank


class Embedded(NamedTuple):
    """The frozen encoder's vectors for some requests and items, and which pairs are right."""

    requests: np.ndarray
    items: np.ndarray
    right: sparse.csr_array


def matching_loss(scores: Tensor, is_right: Tensor) -> Tensor:
    """`scores[i, j]` is request i against pair j's item, so the true pairs are on the diagonal."""
    own = torch.arange(len(scores), device=scores.device)
    also_right = is_right & (own[:, None] != own)  # never push a right answer away
    contrastive = cross_entropy(scores.masked_fill(also_right, -torch.inf), own)

    other = own.roll(1)  # the batch is shuffled, so a neighbour's item is a random item
    logits = torch.cat([scores[own, own], scores[own, other]])
    labels = torch.cat([is_right[own, own], is_right[own, other]]).float()
    return binary_cross_entropy_with_logits(logits, labels) + contrastive


@dataclass
class WhisperLite:
    hidden: int = 512
    output: int = 128
    dropout: float = 0.3
    epochs: int = 20
    learning_rate: float = 1e-3
    seed: int = 0
    device: str = "cpu"

    def fit(self, train: Embedded, validation: Embedded) -> Self:
        """Train both towers, and keep the epoch with the best validation MRR."""
        rows, columns = train.right.nonzero()
        requests, items = self._tensor(train.requests), self._tensor(train.items)
        n_batches = min(len(rows) // 2, max(20, len(rows) // 256))
        with seeded(self.seed):
            towers = self.towers = nn.ModuleList(map(self._tower, (requests, items))).to(
                self.device
            )
            optimiser = torch.optim.AdamW(towers.parameters(), weight_decay=0.1, fused=True)
            steps = self.epochs * n_batches
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.learning_rate, steps)
            best = BestEpoch(towers)
            for _ in progress(self.epochs, "WhisperLite"):
                towers.train()
                for batch in np.array_split(torch.randperm(len(rows)).numpy(), n_batches):
                    scores = towers[0](requests[rows[batch]]) @ towers[1](items[columns[batch]]).T
                    is_right = train.right[rows[batch]][:, columns[batch]].toarray()
                    optimiser.zero_grad()
                    matching_loss(scores, self._tensor(is_right) > 0).backward()
                    optimiser.step()
                    schedule.step()
                towers.eval()
                found = rank(self.score(validation.requests, validation.items), validation.right)
                best.record(reciprocal_rank(found).mean())
        best.restore()
        self.validation_mrr = best.scores
        return self

    @torch.no_grad()
    def score(self, requests: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Requests × items, from the frozen encoder's vectors for each."""
        asked, offered = self.towers[0](self._tensor(requests)), self.towers[1](self._tensor(items))
        return (asked @ offered.T).cpu().numpy()

    def _tower(self, examples: Tensor) -> nn.Sequential:
        return nn.Sequential(
            nn.BatchNorm1d(examples.shape[1], affine=False),  # standardises the encoder's vectors
            nn.Dropout(self.dropout),
            nn.Linear(examples.shape[1], self.hidden),
            nn.ReLU(),
            nn.Dropout(self.dropout),
            nn.Linear(self.hidden, self.output),
        )

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
