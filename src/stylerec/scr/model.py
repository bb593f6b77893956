"""SCR as a recommender: a text encoder conditions the click VAE."""

from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from stylerec.compute import seeded, wide_products
from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError, check_name
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.training import INNER_RATE, train
from stylerec.scr.vae import NETWORKS, ClickBatch, PlainlyConditionedVAE
from stylerec.training import BestEpoch


@dataclass
class SCR(Recommender):
    """With no `text_encoder` there is no condition, and this is the paper's baseline, VAE-CF.

    A fitted one stays frozen. An `untrained` one learns from the clicks, with no labels.
    """

    text_encoder: TextEncoder | None = None
    hidden: int = 400
    latent: int = 400
    beta: float = 0.17
    prior: str = "gaussian"  # or dirichlet, or adversarial
    input_dropout: float = 0.0
    decoder_dropout: float = 0.4
    epochs: int = 12
    learning_rate: float = 1e-2
    inner_rate: float = INNER_RATE  # for the two layers beside the latent vector
    weight_decay: float = 0.1
    seed: int = 0
    device: str = "cpu"
    anneal: bool = False  # raise β from 0, over the first half of the epochs
    plain_condition: bool = False  # see `PlainlyConditionedVAE`
    learns = ("vae", "validation_ndcg")

    @property
    def n_styles(self) -> int:
        return self.own_style(self._fitted().matrix[:1]).shape[1]

    @wide_products()
    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        check_name(self.prior, NETWORKS, "prior")
        if self.plain_condition and self.prior != "gaussian":
            raise StyleRecError("A plain condition needs the Gaussian prior.")
        with seeded(self.seed):
            self.rebuild()
            network = torch.nn.ModuleDict({"vae": self.vae.to(self.device)})
            rates = {network: self.learning_rate, **self.vae.own_rates(self.inner_rate)}
            if self.text_encoder and not self.text_encoder.frozen:
                self.text_encoder = deepcopy(self.text_encoder)
                network["text"] = self.text_encoder.network
                rates[network["text"]] = 2e-3
            best = BestEpoch(network)
            for _ in train(
                network, self._loss, clicks.matrix, self.epochs, rates, self.weight_decay
            ):
                if validation is not None:
                    best.record(ndcg(rank_hidden(self.score, validation), 20).mean())
        self.validation_ndcg = best.scores
        if validation is not None:
            best.restore()

    def rebuild(self, saved: object = None) -> None:
        sizes = (len(self.clicks.items), self.n_styles, self.hidden, self.latent)
        network = PlainlyConditionedVAE if self.plain_condition else NETWORKS[self.prior]
        self.vae = network(*sizes, self.input_dropout, self.decoder_dropout)

    def _loss(self, batch: sparse.csr_array, epoch: int) -> Tensor:
        style = self.own_style(batch, draw=1 + epoch)  # five new items every epoch
        beta = self.beta * min(1, 2 * epoch / self.epochs) if self.anneal else self.beta
        return self.vae.negative_elbo(ClickBatch(batch, self.device), style, beta)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return self.inject(histories, None)

    @torch.no_grad()
    @wide_products()
    def inject(self, histories: sparse.csr_array, style: np.ndarray | None) -> np.ndarray:
        """Scores when the decoder is told `style`: one profile for all, one each, or else her own."""
        own_style = self.own_style(histories)
        latent, _ = self.vae.encode(ClickBatch(histories, self.device), own_style)
        wanted_style = own_style if style is None else checked_style(style, like=own_style)
        return self.vae.decode(latent, wanted_style).cpu().numpy()

    def own_style(self, histories: sparse.csr_array, draw: int = 0) -> Tensor:
        """The condition for these users, from five of their items."""
        if self.text_encoder is None:
            return torch.zeros(histories.shape[0], 0, device=self.device)
        return self.text_encoder.read(self.text_encoder.content(histories, draw))


def checked_style(style: np.ndarray, like: Tensor) -> Tensor:
    if np.shape(style) not in (like.shape, like.shape[1:]) or not np.isfinite(style).all():
        raise StyleRecError(f"A style to inject needs {like.shape[1]} numbers, one per style.")
    return like.new_tensor(style).expand_as(like)
