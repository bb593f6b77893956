"""The loop that trains a click VAE, whichever loss it is given."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from stylerec.training import progress

MIN_BATCHES = 25  # a small shop gets small batches, so that an epoch still makes progress
INNER_RATE = 1e-4


def train(
    network: nn.Module,
    loss: Callable[[sparse.csr_array, int], Tensor],
    clicks: sparse.csr_array,
    epochs: int,
    rates: Mapping[nn.Module, float],
    weight_decay: float,
) -> Iterator[int]:
    """Lower `loss(batch, epoch)`, and pause in evaluation mode after each epoch.

    A weight's peak learning rate is that of the last module in `rates` that holds it.
    """
    peaks = {weight: rate for part, rate in rates.items() for weight in part.parameters()}
    groups = [{"params": [weight]} for weight in peaks]
    n_users = clicks.shape[0]
    n_batches = min(n_users, max(MIN_BATCHES, n_users // 500))
    optimiser = torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [*peaks.values()], epochs * n_batches)
    for epoch in progress(epochs, "click VAE"):
        network.train()
        for rows in np.array_split(torch.randperm(n_users).numpy(), n_batches):
            loss(clicks[rows], epoch).backward()
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        network.eval()
        yield epoch
