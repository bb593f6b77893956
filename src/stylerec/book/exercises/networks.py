"""The checks of the exercises that use PyTorch. Every expected value was worked out by hand."""

from math import e, log, tanh
from typing import Any

import torch
from torch import Tensor, tensor

from stylerec.book.exercises.case import Case


def _gradients(work: Any, **given: Any) -> list[Tensor]:
    """Of the sum of the result, by `mu` and `log_var`, or else by the first input."""
    names = ["mu", "log_var"] if "mu" in given else [next(iter(given))]
    leaves = [given[name].requires_grad_() for name in names]
    return list(torch.autograd.grad(work(*given.values()).sum(), leaves))


def _draws(work: Any, mu: Tensor, log_var: Tensor) -> Tensor:
    drawn = work(mu.repeat(20_000, 1), log_var.repeat(20_000, 1))
    return torch.stack([drawn.mean(dim=0), drawn.std(dim=0)])


def _slopes(work: Any, mu: Tensor, log_var: Tensor) -> Tensor:
    drawn = work(mu.requires_grad_(), log_var.requires_grad_())
    by_mu, by_log_var = torch.autograd.grad(drawn.sum(), [mu, log_var])
    return torch.cat([by_mu, by_log_var / (drawn - mu)])


def _decoded(kind: Any, latent: Tensor, profile: Tensor, **sizes: int) -> Tensor:
    return kind(*sizes.values())(latent, profile).exp().sum(dim=1)


def _heeded(kind: Any, latent: Tensor, profile: Tensor, **sizes: int) -> list[bool]:
    decoder = kind(*sizes.values())
    inputs = [latent.requires_grad_(), profile.requires_grad_()]
    slopes = torch.autograd.grad(decoder(*inputs)[:, 0].sum(), inputs, allow_unused=True)
    return [slope is not None and bool(slope.any()) for slope in slopes]


def _bent(kind: Any, latent: Tensor, profile: Tensor, **sizes: int) -> Tensor:
    decoder = kind(*sizes.values()).requires_grad_(False)
    for weights in decoder.parameters():
        weights.zero_()[0] = 1
    first, second = decoder(latent, profile).T[:2]
    return first - second


def _weights(kind: Any, **sizes: int) -> int:
    return sum(weights.numel() for weights in kind(*sizes.values()).parameters())


SHARES = tensor([[0.5, 0.5], [0.9, 0.1]])
GAUSSIAN = {"mu": tensor([[1.0, -2]]), "log_var": tensor([[0, log(4)]])}
SIZES = {"n_latent": 3, "n_styles": 2, "n_hidden": 4, "n_items": 5}
INPUTS = {"latent": tensor([[0.5, -1, 0], [0, 1, 0.5]]), "profile": SHARES}
TOKENS = {
    "vectors": tensor([[[1.0, 2], [3, 4], [9, 9]], [[5, 6], [9, 9], [9, 9]]]),
    "mask": tensor([[1, 1, 0], [1, 0, 0]]),
}
AXES = torch.eye(2)

CASES = {
    "kl_loss": [
        Case(
            "One picture is split evenly and gets 0.9 and 0.1. The other is predicted perfectly.",
            dict(logits=tensor([[log(9), 0], [log(9), 0]]), targets=SHARES),
            log(5 / 3) / 2,
        ),
        Case(
            "A persona with a target of 0 adds nothing.",
            dict(logits=tensor([[0.0, 0]]), targets=tensor([[1.0, 0]])),
            log(2),
        ),
        Case(
            "A very sure mistake has a large loss, but not an infinite one.",
            dict(logits=tensor([[0.0, 200]]), targets=tensor([[1.0, 0]])),
            200,
        ),
        Case(
            "The gradient by the logits is the prediction minus the target.",
            dict(logits=tensor([[0.0, 0]]), targets=tensor([[1.0, 0]])),
            [[[-0.5, 0.5]]],
            _gradients,
        ),
    ],
    "fit_temperature": [
        Case(
            "These logits are three times too large.",
            dict(logits=3 * SHARES.log(), targets=SHARES),
            3,
            tolerance=0.1,
        ),
        Case(
            "These are half the size that they should be.",
            dict(logits=SHARES.log() / 2, targets=SHARES),
            0.5,
            tolerance=0.02,
        ),
    ],
    "gaussian_kl": [
        Case(
            "The prior itself costs nothing. There is one value for each user.",
            dict(mu=torch.zeros(3, 2), log_var=torch.zeros(3, 2)),
            [0, 0, 0],
        ),
        Case("The two dimensions' costs add up.", GAUSSIAN, [4 - log(2)]),
        Case("The gradients by mu, and by log_var.", GAUSSIAN, [[[1, -2]], [[0, 1.5]]], _gradients),
    ],
    "reparameterise": [
        Case(
            "The mean, and then the standard deviation, of 20,000 such rows.",
            GAUSSIAN,
            [[1, -2], [1, 2]],
            _draws,
            tolerance=0.06,
        ),
        Case(
            "Gradients must pass through the draw z: 1 by mu, and (z − mu) / 2 by log_var. The "
            "second row is divided by z − mu.",
            GAUSSIAN,
            [[1, 1], [0.5, 0.5]],
            _slopes,
        ),
    ],
    "ConditionalDecoder": [
        Case("Each user's probabilities should add up to 1.", SIZES | INPUTS, [1, 1], _decoded),
        Case(
            "Does the output depend on the latent vector, and on the profile?",
            SIZES | INPUTS,
            [True, True],
            _heeded,
        ),
        Case("The number of weights and biases that an optimiser would get.", SIZES, 49, _weights),
        Case(
            "Each layer's first unit gets weights and a bias of 1, and the others 0. The first item's "
            "log probability should then lead the second's by 1 + tanh(1 + the sum of her inputs).",
            SIZES | INPUTS,
            [1 + tanh(1.5), 1 + tanh(3.5)],
            _bent,
        ),
    ],
    "masked_mean_pool": [
        Case("Padding counts in neither the sum nor the number.", TOKENS, [[2, 3], [5, 6]]),
        Case(
            "A text that is all padding gets zeros.",
            dict(vectors=torch.ones(1, 2, 2), mask=tensor([[0, 0]])),
            [[0, 0]],
        ),
        Case(
            "The gradient by the vectors. None of it reaches the padding.",
            dict(vectors=torch.ones(1, 3, 1), mask=tensor([[1, 1, 0]])),
            [[[[0.5], [0.5], [0]]]],
            _gradients,
        ),
    ],
    "info_nce": [
        Case(
            "Each query has a cosine of 1 with its own item, and 0 with the other.",
            dict(queries=AXES, items=AXES, ids=tensor([7, 8]), temperature=0.5),
            log(1 + e**-2),
        ),
        Case(
            "A cosine ignores the vectors' lengths.",
            dict(queries=3 * AXES, items=5 * AXES, ids=tensor([7, 8]), temperature=1),
            log(1 + 1 / e),
        ),
        Case(
            "Item 7 is in the batch twice. Its copy is no negative for the queries that want it.",
            dict(
                queries=AXES[[0, 0, 1]], items=AXES[[0, 0, 1]], ids=tensor([7, 7, 8]), temperature=1
            ),
            (2 * log(1 + 1 / e) + log(1 + 2 / e)) / 3,
        ),
        Case(
            "The gradient by the queries turns each away from the wrong item.",
            dict(queries=AXES, items=AXES.clone(), ids=tensor([7, 8]), temperature=1),
            [[[0, 0.5 / (1 + e)], [0.5 / (1 + e), 0]]],
            _gradients,
        ),
    ],
}
