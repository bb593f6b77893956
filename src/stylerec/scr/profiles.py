"""The text encoder: reads a few of a user's items, and gives the probability of each style."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from stylerec.compute import seeded, wide_products
from stylerec.errors import check_name
from stylerec.scr.content import average, sample_items, training_samples
from stylerec.scr.priors import dirichlet_kl, gaussian_kl, reparameterise
from stylerec.training import Weights

DIVERGENCES = {"none": None, "gaussian": gaussian_kl, "dirichlet": dirichlet_kl}


@dataclass
class TextEncoder:
    """An MLP with two hidden layers, taught by the few items whose styles are known.

    With a `prior`, its output is drawn at random in training and pays a KL term, as in a VAE. With
    the `mse` loss, it learns each style's share of the items in place of whether any has it.
    """

    hidden: int = 128
    dropout: float = 0.2
    steps: int = 1500
    learning_rate: float = 2e-3
    weight_decay: float = 1.0
    prior: str = "none"
    prior_weight: float = 0.01
    loss: str = "cross-entropy"
    seed: int = 0
    device: str = "cpu"
    strict: bool = False  # a style needs more than one item in five, and not just one
    learns = ("vectors", "frozen", "network")

    def untrained(self, vectors: np.ndarray, n_styles: int) -> Self:
        """Build the network and no more. `SCR` will train it along with the click VAE."""
        check_name(self.prior, DIVERGENCES, "prior")
        check_name(self.loss, ["cross-entropy", "mse"], "loss")
        self.vectors, self.frozen = vectors, False
        with seeded(self.seed):
            self.network = nn.Sequential(
                nn.Dropout(self.dropout),
                nn.Linear(vectors.shape[1], self.hidden),
                nn.ReLU(),
                nn.Linear(self.hidden, self.hidden // 2),
                nn.ReLU(),
                nn.Linear(self.hidden // 2, 2 * n_styles),  # a mean, and for a prior a variance
            )
        self.network.to(self.device).eval()
        return self

    @wide_products()
    def fit(self, histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> Self:
        """`vectors` and `labels` have a row per item; an all-zero row of labels is unlabelled."""
        network = self.untrained(vectors, labels.shape[1]).network.train()
        as_shares = self.loss == "mse"
        samples = training_samples(histories, vectors, labels, self.seed, as_shares, self.strict)
        inputs, targets = (torch.tensor(array, device=self.device) for array in samples)
        optimiser = torch.optim.AdamW(
            network.parameters(), weight_decay=self.weight_decay, fused=True
        )
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.learning_rate, self.steps)
        with seeded(self.seed):
            for batch in torch.randint(len(inputs), (self.steps, 256)):
                optimiser.zero_grad()
                self.label_loss(inputs[batch], targets[batch]).backward()
                optimiser.step()
                schedule.step()
        network.eval().requires_grad_(False)
        self.frozen = True
        return self

    def rebuild(self, saved: Weights) -> None:
        frozen = self.frozen
        self.untrained(self.vectors, len(saved["network"]["5.bias"]) // 2).frozen = frozen

    def label_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        latent, log_variance = self.network(inputs).chunk(2, dim=1)
        charge = 0.0
        if divergence := DIVERGENCES[self.prior]:
            charge = self.prior_weight * divergence(latent, log_variance).mean() / latent.shape[1]
            latent = reparameterise(latent, log_variance)
        if self.loss == "mse":
            return mse_loss(self._logits(latent).sigmoid(), targets) + charge
        return binary_cross_entropy_with_logits(self._logits(latent), targets) + charge

    def read(self, content: np.ndarray) -> Tensor:
        """Style probabilities for rows of averaged item vectors."""
        inputs = torch.tensor(content, dtype=torch.float32, device=self.device)
        return self._logits(self.network(inputs).chunk(2, dim=1)[0]).sigmoid()

    def predict(self, content: np.ndarray) -> np.ndarray:
        """The same, as an array."""
        return self.read(content).detach().cpu().numpy()

    def content(self, histories: sparse.csr_array, seed: int = 0) -> np.ndarray:
        """Algorithm 1: the mean vector of five of each user's items, drawn with `seed`."""
        return average(sample_items(histories, seed), self.vectors)

    def profiles(self, histories: sparse.csr_array, seed: int = 0) -> np.ndarray:
        """Each user's style profile."""
        return self.predict(self.content(histories, seed))

    def _logits(self, latent: Tensor) -> Tensor:
        """A Dirichlet latent vector is a set of shares, so there the styles compete."""
        return latent.softmax(dim=1).logit(eps=1e-6) if self.prior == "dirichlet" else latent
