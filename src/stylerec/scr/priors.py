"""Ways to hold a latent vector near a prior. Both the text encoder and the click VAE use them."""

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


def reparameterise(mean: Tensor, log_variance: Tensor) -> Tensor:
    """A draw from the normal distribution as mean + σ × noise, so that gradients pass through it."""
    return mean + torch.randn_like(mean) * (log_variance / 2).exp()


def gaussian_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """Each row's KL divergence from the standard normal."""
    return (mean**2 + log_variance.exp() - log_variance - 1).sum(dim=1) / 2


def dirichlet_kl(mean: Tensor, log_variance: Tensor) -> Tensor:
    """The same for a latent vector that goes through a softmax, against the flat Dirichlet.

    Srivastava and Sutton (2017) approximate that prior by a normal before the softmax. With K
    entries, its mean is 0 and its variance 1 − 1/K.
    """
    prior = mean.new_tensor(1 - 1 / mean.shape[1])
    return gaussian_kl(mean / prior.sqrt(), log_variance - prior.log())


class Adversary(nn.Module):
    """Stands in for the KL term, as in adversarial autoencoders (Makhzani and others, 2015)."""

    def __init__(self, latent: int) -> None:
        super().__init__()
        self.critic = nn.Sequential(nn.Linear(latent, 128), nn.LeakyReLU(0.2), nn.Linear(128, 1))

    def forward(self, latents: Tensor) -> Tensor:
        """Both players' losses for each row, arranged so that each trains only its own player."""
        real, fake = self.critic(torch.randn_like(latents)), self.critic(latents.detach())
        telling_apart = softplus(-real) + softplus(fake)
        fixed = {name: weight.detach() for name, weight in self.critic.named_parameters()}
        passing_as_noise = softplus(-torch.func.functional_call(self.critic, fixed, latents))
        return (telling_apart + passing_as_noise).squeeze(1)
