"""The post's recipe: a new last layer, trained on a frozen network's features with a KL loss."""

from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from stylerec.compute import seeded
from stylerec.personas.features import Features, Layers
from stylerec.personas.metrics import kl, top_k
from stylerec.personas.targets import check_distributions
from stylerec.training import BestEpoch, Weights, progress


def kl_loss(logits: Tensor, targets: Tensor) -> Tensor:
    log_predicted = logits.log_softmax(dim=1)  # kl_div wants logs here, and plain shares below
    # "batchmean" sums over personas and averages over pictures. "mean" would not be a KL.
    return nn.functional.kl_div(log_predicted, targets, reduction="batchmean")


@dataclass
class Head:
    """With `unfrozen`, a copy of those earlier layers is trained too, much more gently."""

    epochs: int = 100
    learning_rate: float = 1e-3
    dropout: float = 0.5
    unfrozen: nn.Module | None = None
    seed: int = 0
    device: str = "cpu"
    learns = ("centre", "spread", "layers", "history", "network")

    def fit(self, train: Features, validation: Features) -> Self:
        """Train for all the epochs, then keep the one with the best validation top-2."""
        check_distributions(train.targets)
        check_distributions(validation.targets)
        views, targets = (
            self._tensor(np.stack([self._input(view) for view in train.views])),
            self._tensor(train.targets),
        )
        with seeded(self.seed):
            optimiser = self._build(views[0], n_personas=targets.shape[1])
            schedule = torch.optim.lr_scheduler.StepLR(optimiser, max(1, self.epochs // 4), 0.3)
            best, history, self.layers = BestEpoch(self.network), [], []
            for _ in progress(self.epochs, "last layer"):
                losses = []
                for batch in torch.randperm(len(targets)).split(64):
                    inputs = views[torch.randint(len(views), batch.shape), batch]
                    loss = kl_loss(self._logits(inputs, training=True), targets[batch])
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                    losses.append(loss.item() * len(batch) / len(targets))
                schedule.step()
                predicted = self.predict(validation.layers)
                top1, top2 = (top_k(validation.targets, predicted, k).mean() for k in (1, 2))
                history.append((sum(losses), kl(validation.targets, predicted).mean(), top1, top2))
                best.record(top2)
                self.layers.append({k: v.clone() for k, v in self.network[1].state_dict().items()})
        best.restore()
        columns = ["training loss", "validation loss", "top1", "top2"]
        self.history = pd.DataFrame(
            history, pd.RangeIndex(1, self.epochs + 1, name="epoch"), columns
        )
        return self

    @torch.no_grad()
    def predict(self, layers: Layers) -> np.ndarray:
        """Log probabilities, pictures × personas."""
        return self._logits(self._tensor(self._input(layers))).log_softmax(dim=1).cpu().numpy()

    def refit(self, train: Features) -> Self:
        """A new head on other pictures, stopped at the epoch that `fit` chose."""
        return (
            replace(self)
            .fit(train, train.rows(np.arange(2)))
            .at_epoch(self.history["top2"].idxmax())
        )

    def at_epoch(self, epoch: int) -> Self:
        """A copy whose last layer is as it stood after `epoch`, counting from 1."""
        other = copy(self)
        other.network = deepcopy(self.network)
        other.network[1].load_state_dict(self.layers[epoch - 1])
        return other

    def rebuild(self, saved: Weights) -> None:
        n_personas, n_features = saved["network"]["1.weight"].shape
        self.network = nn.ModuleList([nn.Identity(), nn.Linear(n_features, n_personas)])

    def _build(self, examples: Tensor, n_personas: int) -> torch.optim.Optimizer:
        earlier = deepcopy(self.unfrozen or nn.Identity()).to(self.device)
        earlier.eval().requires_grad_(True)  # eval: batch statistics stay as pre-training left them
        features = earlier(examples).detach()
        # Networks' features differ in scale. This makes one learning rate suit them all.
        self.centre = features.mean(dim=0)
        self.spread = (features - self.centre).norm(dim=1).mean().clamp(min=1e-6) / 16
        last = nn.Linear(features.shape[1], n_personas, device=self.device)
        self.network = nn.ModuleList([earlier, last])
        optimiser = torch.optim.Adam(last.parameters(), self.learning_rate, fused=True)
        optimiser.add_param_group({"params": earlier.parameters(), "lr": self.learning_rate / 50})
        return optimiser

    def _input(self, layers: Layers) -> np.ndarray:
        """The last layer's features, or those that enter the unfrozen layers."""
        return layers[-2 if self.unfrozen else -1]

    def _logits(self, inputs: Tensor, training: bool = False) -> Tensor:
        features = (self.network[0](inputs) - self.centre) / self.spread
        return self.network[1](nn.functional.dropout(features, self.dropout, training))

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, dtype=torch.float32, device=self.device)
