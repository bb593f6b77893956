"""The click VAE's network and loss. With a condition of no width it is the plain VAE."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from stylerec.compute import fast_products
from stylerec.data.clicks import row_numbers
from stylerec.scr.priors import Adversary, dirichlet_kl, gaussian_kl, reparameterise


class ClickBatch:
    """Some rows of the click matrix, still sparse, on the device."""

    def __init__(self, histories: sparse.csr_array, device: str) -> None:
        def move(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.long, device=device)

        self.rows, self.items = move(row_numbers(histories)), move(histories.indices)
        self.starts = move(histories.indptr[:-1])
        self.sizes = move(np.diff(histories.indptr))
        self.weights = self.sizes[self.rows].rsqrt()  # rows of length 1


class NegativeLogLikelihood(torch.autograd.Function):
    """`-scores.log_softmax(dim=1)[rows, items].sum()`, with a gradient that needs no new matrix."""

    @staticmethod
    def forward(context: Any, scores: Tensor, clicks: ClickBatch) -> Tensor:
        context.shares, context.clicks = scores.softmax(dim=1), clicks
        return -context.shares[clicks.rows, clicks.items].float().clamp(min=1e-30).log().sum()

    @staticmethod
    def backward(context: Any, scale: Tensor) -> tuple[Tensor, None]:
        shares, clicks = context.shares, context.clicks
        shares *= (scale * clicks.sizes[:, None]).to(shares)  # the clicks that were expected
        shares[clicks.rows, clicks.items] -= scale  # less those that happened
        return shares, None


class ClickVAE(nn.Module):
    """A layer on [a, b] is a layer on a plus a layer on b, which lets the clicks stay sparse."""

    def __init__(
        self,
        n_items: int,
        n_styles: int,
        hidden: int,
        latent: int,
        input_dropout: float,
        decoder_dropout: float,
    ) -> None:
        super().__init__()
        self.input_dropout = nn.Dropout(input_dropout)
        self.from_clicks = nn.EmbeddingBag(n_items, hidden, mode="sum")
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.to_latent = nn.Linear(hidden, 2 * latent)
        self.decoder_dropout = nn.Dropout(decoder_dropout)
        self.from_latent = nn.Linear(latent, hidden)
        self.to_items = nn.Linear(hidden, n_items)
        self.encoder_style = nn.Parameter(torch.zeros(n_styles, hidden))
        self.decoder_style = nn.Parameter(torch.zeros(n_styles, hidden))
        self._start_as_mirror_images()

    def encode(self, clicks: ClickBatch, style: Tensor) -> tuple[Tensor, Tensor]:
        summed = self.from_clicks(clicks.items, clicks.starts, self.input_dropout(clicks.weights))
        hidden = torch.tanh(summed + style @ self.encoder_style + self.bias)
        mean, log_variance = self.to_latent(hidden).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, latent: Tensor, style: Tensor) -> Tensor:
        hidden = self.from_latent(self.decoder_dropout(latent)) + style @ self.decoder_style
        with fast_products(latent.device.type, self.training):
            return self.to_items(torch.tanh(hidden))

    def negative_elbo(self, clicks: ClickBatch, style: Tensor, beta: float) -> Tensor:
        """The multinomial negative log-likelihood, plus β times the KL term, for the mean user."""
        mean, log_variance = self.encode(clicks, style)
        latent = reparameterise(mean, log_variance)  # the mean, plus noise of that variance
        scores = self.decode(latent, style)  # a softmax will turn these into shares
        nll = NegativeLogLikelihood.apply(scores, clicks)
        return (nll + beta * self.divergence(mean, log_variance).sum()) / len(mean)

    def own_rates(self, inner: float) -> dict[nn.Module, float]:
        """The parts that do not learn at the usual rate. All clicks pass through these two."""
        return {self.to_latent: inner, self.from_latent: inner}

    def divergence(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return gaussian_kl(mean, log_variance)

    @torch.no_grad()
    def _start_as_mirror_images(self) -> None:
        """The decoder begins by undoing the encoder, so every latent dimension is used at once."""
        self.to_items.weight.copy_(nn.init.normal_(self.from_clicks.weight, std=0.05))
        rotation = nn.init.orthogonal_(self.from_latent.weight).T.clone()
        self.from_latent.weight /= 2
        self.to_latent.weight.copy_(torch.cat([2 * rotation, torch.zeros_like(rotation)]))
        self.to_latent.bias[len(rotation) :] = -2  # little noise at first


class PlainlyConditionedVAE(ClickVAE):
    """To its decoder, the profile is just a few more entries of the latent vector.

    So the profile's weights start at random and learn slowly, and dropout blanks it too.
    """

    def __init__(self, n_items: int, n_styles: int, hidden: int, latent: int, *dropouts: float):
        super().__init__(n_items, n_styles, hidden, latent, *dropouts)
        nn.init.normal_(self.decoder_style, std=self.from_latent.weight.std().item())

    def decode(self, latent: Tensor, style: Tensor) -> Tensor:
        return super().decode(latent, self.decoder_dropout(style))

    def own_rates(self, inner: float) -> dict[nn.Module, float]:
        return super().own_rates(inner) | {nn.ParameterList([self.decoder_style]): inner}


class DirichletVAE(ClickVAE):
    """The latent vector is a set of shares."""

    def decode(self, latent: Tensor, style: Tensor) -> Tensor:
        # Measured from an even share, so that the entries are as large as a Gaussian's.
        return super().decode(latent.softmax(dim=1) * latent.shape[1] - 1, style)

    def divergence(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return dirichlet_kl(mean, log_variance)


class AdversarialVAE(ClickVAE):
    """A critic, not a formula, holds the latent vectors near the standard normal."""

    def __init__(self, n_items: int, n_styles: int, hidden: int, latent: int, *dropouts: float):
        super().__init__(n_items, n_styles, hidden, latent, *dropouts)
        self.adversary = Adversary(latent)

    def own_rates(self, inner: float) -> dict[nn.Module, float]:
        return super().own_rates(inner) | {self.adversary: 2e-3}

    def divergence(self, mean: Tensor, log_variance: Tensor) -> Tensor:
        return self.adversary(reparameterise(mean, log_variance))


NETWORKS = {"gaussian": ClickVAE, "dirichlet": DirichletVAE, "adversarial": AdversarialVAE}
