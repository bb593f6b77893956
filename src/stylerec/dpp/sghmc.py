"""Stochastic gradient Hamiltonian Monte Carlo, after Chen, Fox and Guestrin (2014), equation 15."""

import math

import torch
from torch import Tensor

from stylerec.errors import StyleRecError


def sghmc_step(
    position: Tensor, velocity: Tensor, gradient: Tensor, step: float | Tensor, friction: float
) -> None:
    """Move once, in place. `gradient` estimates that of the log posterior of *all* the data."""
    velocity *= 1 - friction  # friction drains energy
    velocity += step * gradient  # the data and the prior pull
    velocity += torch.randn_like(velocity).mul_((2 * friction * step) ** 0.5)  # noise
    position += velocity


def step_for(traits: Tensor, n_baskets: int, size: float) -> float:
    """`size` over the log posterior's curvature, which grows with the baskets and with γ."""
    return size / (n_baskets + traits.numel() / (2 + traits.norm().item() ** 2))


def draw_precision(traits: Tensor) -> float:
    """The Gibbs step: draw γ given V, under vᵢ ~ N(0, I/γ) and γ ~ Gamma(√rank, 1)."""
    shape = math.sqrt(traits.shape[1]) + traits.numel() / 2
    rate = 1 + traits.norm().item() ** 2 / 2
    if not math.isfinite(rate):
        raise StyleRecError("The DPP's sampler diverged. Raise its rank, or lower its step.")
    return torch.distributions.Gamma(shape, rate).sample().item()
