"""The text encoder: reads a few of a user's items, and gives the probability of each style."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import nn

from stylerec.compute import seeded
from stylerec.scr.content import average, sample_items, training_samples


@dataclass
class TextEncoder:
    """An MLP with two hidden layers, taught by the few items whose styles are known."""

    hidden: int = 128
    dropout: float = 0.2
    steps: int = 1500
    learning_rate: float = 2e-3
    seed: int = 0
    device: str = "cpu"

    def fit(self, histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> Self:
        """`vectors` and `labels` have a row per item; an all-zero row of labels is unlabelled."""
        self.vectors = vectors
        samples = training_samples(histories, vectors, labels, self.seed)
        inputs, targets = (torch.tensor(array, device=self.device) for array in samples)
        with seeded(self.seed):
            self.network = profile_network(
                vectors.shape[1], self.hidden, labels.shape[1], self.dropout
            )
            self.network.to(self.device)
            optimiser = torch.optim.AdamW(self.network.parameters(), weight_decay=0.1)
            schedule = torch.optim.lr_scheduler.OneCycleLR(
                optimiser, self.learning_rate, self.steps
            )
            for batch in torch.randint(len(inputs), (self.steps, 256)):
                logits = self.network(inputs[batch])
                optimiser.zero_grad()
                nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
                optimiser.step()
                schedule.step()
        self.network.eval()
        return self

    @torch.no_grad()
    def predict(self, content: np.ndarray) -> np.ndarray:
        """Style probabilities for rows of averaged item vectors."""
        inputs = torch.tensor(content, dtype=torch.float32, device=self.device)
        return self.network(inputs).sigmoid().cpu().numpy()

    def profiles(self, histories: sparse.csr_array, seed: int = 0) -> np.ndarray:
        """Each user's style profile, from five of their items drawn with `seed`."""
        return self.predict(average(sample_items(histories, seed), self.vectors))


def profile_network(inputs: int, hidden: int, styles: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Dropout(dropout),
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden // 2),
        nn.ReLU(),
        nn.Linear(hidden // 2, styles),  # a sigmoid turns each output into a probability
    )
