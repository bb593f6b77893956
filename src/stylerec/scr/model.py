"""SCR as a recommender: a frozen text encoder conditions the click VAE."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import BestEpoch, progress, seeded
from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.vae import ClickBatch, ClickVAE

MIN_BATCHES = 25  # a small shop gets small batches, so that an epoch still makes progress


@dataclass
class SCR(Recommender):
    """With no `encoder` there is no condition, and this is the paper's baseline, VAE-CF."""

    encoder: TextEncoder | None = None
    hidden: int = 400
    latent: int = 200
    beta: float = 0.17
    input_dropout: float = 0.0
    decoder_dropout: float = 0.5
    epochs: int = 20
    learning_rate: float = 1e-2
    weight_decay: float = 0.3
    seed: int = 0
    device: str = "cpu"

    @property
    def n_styles(self) -> int:
        return self._style(self.clicks.matrix[:1]).shape[1]

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        rng = np.random.default_rng(self.seed)
        n_batches = min(len(clicks), max(MIN_BATCHES, len(clicks) // 500))
        sizes = (len(clicks.items), self.n_styles, self.hidden, self.latent)
        with seeded(self.seed):
            vae = self.vae = ClickVAE(*sizes, self.input_dropout, self.decoder_dropout).to(
                self.device
            )
            optimiser = torch.optim.AdamW(
                vae.parameters(), weight_decay=self.weight_decay, fused=True
            )
            steps = self.epochs * n_batches
            schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.learning_rate, steps)
            best = BestEpoch(vae)
            for epoch in progress(self.epochs, "click VAE"):
                vae.train()
                for rows in np.array_split(rng.permutation(len(clicks)), n_batches):
                    batch = clicks.matrix[rows]
                    style = self._style(batch, draw=1 + epoch)  # five new items every epoch
                    optimiser.zero_grad()
                    vae.loss(ClickBatch(batch, self.device), style, self.beta).backward()
                    optimiser.step()
                    schedule.step()
                vae.eval()
                if validation is not None:
                    best.record(ndcg(rank_hidden(self.score, validation), 20).mean())
        self.validation_ndcg = best.scores
        if validation is not None:
            best.restore()

    @torch.no_grad()
    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        own_style = self._style(histories)
        latent, _ = self.vae.encode(ClickBatch(histories, self.device), own_style)
        return self.vae.decode(latent, own_style).cpu().numpy()

    @torch.no_grad()
    def inject(self, histories: sparse.csr_array, style: np.ndarray) -> np.ndarray:
        """Scores when the decoder is told `style`: one profile for everyone, or one per user."""
        own_style = self._style(histories)
        latent, _ = self.vae.encode(ClickBatch(histories, self.device), own_style)
        wanted_style = self._checked(style, like=own_style)
        return self.vae.decode(latent, wanted_style).cpu().numpy()

    def _style(self, histories: sparse.csr_array, draw: int = 0) -> Tensor:
        if self.encoder is None:
            return torch.zeros(histories.shape[0], 0, device=self.device)
        return torch.tensor(self.encoder.profiles(histories, draw), device=self.device)

    def _checked(self, style: np.ndarray, like: Tensor) -> Tensor:
        if np.shape(style) not in (like.shape, like.shape[1:]) or not np.isfinite(style).all():
            raise StyleRecError(f"A style to inject needs {like.shape[1]} numbers, one per style.")
        return like.new_tensor(style).expand_as(like)
