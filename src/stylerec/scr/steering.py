"""Beyond the paper: guesses of every item's styles, and a decoder that is trained on wishes."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler, normalize
from torch import Tensor, nn

from stylerec.compute import seeded, wide_products
from stylerec.data.clicks import select_entries
from stylerec.evaluation.ranking import batches
from stylerec.scr.model import SCR, checked_style
from stylerec.scr.training import INNER_RATE, train
from stylerec.scr.vae import ClickBatch


def guess_styles(clicks: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Items × styles: each item's chance of each style, or its label where that is known.

    The clues are the item's own text, and the texts and labels of the items clicked along with it.
    """
    known, by_item = labels.any(axis=1), sparse.csr_array(clicks.T)
    facts, blocks = np.c_[vectors, labels, known].astype(np.float32), []
    for batch in batches(len(labels), len(labels)):
        together = (by_item[batch] @ clicks).toarray()
        np.fill_diagonal(together[:, batch], 0)  # an item must not see its own label
        blocks.append(normalize(together**2, "l1", copy=False) @ facts)
    texts, styles, n_known = np.split(np.vstack(blocks), [vectors.shape[1], -1], axis=1)
    clues = StandardScaler().fit_transform(np.c_[vectors, texts, styles / (n_known + 1e-3)])
    guesses = labels.copy()
    for style, target in enumerate(labels[known].T):
        if target.min() < target.max():
            model = LogisticRegression(alpha=100, max_iter=500).fit(clues[known], target)
            guesses[:, style] = np.where(known, labels[:, style], model.predict_proba(clues)[:, 1])
    return guesses


class ListeningVAE(nn.Module):
    """A trained click VAE whose decoder gets a wish too, by two new sets of weights."""

    def __init__(self, model: SCR, bonus: Tensor) -> None:
        super().__init__()
        self.vae = deepcopy(model.vae)
        self.vae.decoder_dropout.p = 0.2
        self.vae.decoder_style = nn.Parameter(
            torch.cat([model.vae.decoder_style, torch.zeros_like(model.vae.decoder_style)])
        )
        self.direct = nn.Parameter(bonus.clone())  # from a wish straight to each item's score

    def forward(self, clicks: ClickBatch, own_style: Tensor, wish: Tensor) -> Tensor:
        latent, _ = self.vae.encode(clicks, own_style)
        return self.vae.decode(latent, torch.cat([own_style, wish], 1)) + wish @ self.direct


@dataclass
class Steered:
    """Trains a copy of a fitted SCR to answer wishes. `guesses` come from `guess_styles`."""

    model: SCR
    guesses: np.ndarray
    bonus: float = 3.0  # an item of the style counts e³ times as much as one without it
    hidden_share: float = 0.2
    epochs: int = 6
    learning_rate: float = 5e-4
    learns = ("preference", "network")

    @wide_products()
    def fit(self) -> Self:
        model = self.model
        self.rebuild()
        rates = {self.network: self.learning_rate, **self.network.vae.own_rates(INNER_RATE)}
        with seeded(model.seed):
            list(train(self.network, self.loss, model.clicks.matrix, self.epochs, rates, 0.1))
        return self

    def rebuild(self, saved: object = None) -> None:
        self.preference = torch.tensor(self.bonus * self.guesses.T, device=self.model.device)
        self.network = ListeningVAE(self.model, self.preference)

    def loss(self, batch: sparse.csr_array, epoch: int) -> Tensor:
        # Hide some of her clicks, and let her ask for a style that the hidden ones have.
        is_hidden = torch.rand(batch.nnz).numpy() < self.hidden_share
        shown, hidden = select_entries(batch, ~is_hidden), select_entries(batch, is_hidden)
        asked = torch.multinomial(torch.tensor(hidden @ self.guesses) + 1e-6, 1)[:, 0]
        wish = np.eye(self.guesses.shape[1])[asked.numpy()]

        # The decoder must find the hidden clicks, and those of that style count far more.
        scores = self._scores(shown, wish, draw=1 + epoch)
        scores[shown.nonzero()] = -1e4
        users, items = hidden.nonzero()
        weights = self.preference[asked[users], items].exp()
        nll = -scores.log_softmax(dim=1)[users, items]
        return (weights * nll).sum() / weights.sum().clamp(min=1)

    @torch.no_grad()
    @wide_products()
    def inject(self, histories: sparse.csr_array, style: np.ndarray) -> np.ndarray:
        """Scores for a wish, or for one per user. A wish of all zeros changes nothing."""
        scores = self._scores(histories, style).cpu().numpy()
        silent = np.broadcast_to(~np.any(style, axis=-1), len(scores))
        if silent.any():
            scores[silent] = self.model.score(histories[silent])
        return scores

    def _scores(self, histories: sparse.csr_array, style: np.ndarray, draw: int = 0) -> Tensor:
        own_style = self.model.own_style(histories, draw)
        wish = checked_style(style, like=own_style)
        return self.network(ClickBatch(histories, self.model.device), own_style, wish)
