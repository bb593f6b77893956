"""The click VAE's network and loss. With a condition of no width it is the plain VAE."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from stylerec.data.clicks import row_numbers


class ClickBatch:
    """Some rows of the click matrix, still sparse, on the device."""

    def __init__(self, histories: sparse.csr_array, device: str) -> None:
        def move(array: np.ndarray) -> Tensor:
            return torch.tensor(array, dtype=torch.long, device=device)

        self.rows, self.items = move(row_numbers(histories)), move(histories.indices)
        self.starts = move(histories.indptr[:-1])
        self.weights = move(np.diff(histories.indptr))[self.rows].rsqrt()  # rows of length 1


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
        self.from_style = nn.Parameter(torch.zeros(n_styles, hidden))
        self.bias = nn.Parameter(torch.zeros(hidden))
        self.to_latent = nn.Linear(hidden, 2 * latent)
        self.decoder_dropout = nn.Dropout(decoder_dropout)
        self.from_latent = nn.Linear(latent + n_styles, hidden)
        self.to_items = nn.Linear(hidden, n_items)
        nn.init.xavier_normal_(self.from_clicks.weight)

    def encode(self, clicks: ClickBatch, style: Tensor) -> tuple[Tensor, Tensor]:
        summed = self.from_clicks(clicks.items, clicks.starts, self.input_dropout(clicks.weights))
        hidden = torch.tanh(summed + style @ self.from_style + self.bias)
        mean, log_variance = self.to_latent(hidden).chunk(2, dim=1)
        return mean, log_variance

    def decode(self, latent: Tensor, style: Tensor) -> Tensor:
        joined = torch.cat([self.decoder_dropout(latent), style], dim=1)
        return self.to_items(torch.tanh(self.from_latent(joined)))

    def loss(self, clicks: ClickBatch, style: Tensor, beta: float) -> Tensor:
        mean, log_variance = self.encode(clicks, style)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        log_shares = self.decode(latent, style).log_softmax(dim=1)
        surprise = -log_shares[clicks.rows, clicks.items].sum()  # at the items really clicked
        return (surprise + beta * gaussian_kl(mean, log_variance).sum()) / len(mean)


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Each row's KL divergence from the standard normal."""
    return (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1) / 2
