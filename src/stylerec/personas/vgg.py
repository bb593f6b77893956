"""The in-house network: a VGG11 that the chapter pre-trains on small labelled pictures."""

import numpy as np
import torch
from torch import nn
from torchvision.models import vgg11_bn

from stylerec.compute import fast_products, seeded, wide_products
from stylerec.personas.pictures import as_inputs
from stylerec.training import progress

PICTURE_SIZE = 28


def small_vgg11(n_classes: int) -> nn.Sequential:
    """torchvision's VGG11 with batch normalisation, for pictures that pool down to one position.

    Its parts are `early` (four blocks), `late` (the last block and two hidden layers) and `last`.
    """
    convolutions = vgg11_bn(init_weights=False).features
    network = nn.Sequential()
    network.add_module("early", convolutions[:22])
    hidden = [nn.Linear(512, 4096), nn.ReLU(), nn.Linear(4096, 4096), nn.ReLU()]
    network.add_module("late", nn.Sequential(*convolutions[22:-1], nn.Flatten(), *hidden))
    network.add_module("last", nn.Linear(4096, n_classes))
    return network


@wide_products()
def pretrain(
    pictures: np.ndarray, labels: np.ndarray, epochs: int = 1, seed: int = 0, device: str = "cpu"
) -> nn.Sequential:
    """Train every layer on pictures that have one label each, and return the network frozen."""
    targets = torch.tensor(labels, dtype=torch.long, device=device)
    with seeded(seed):
        network = small_vgg11(int(labels.max()) + 1).to(device)
        network.to(memory_format=torch.channels_last)
        order = torch.cat([torch.randperm(len(labels)) for _ in range(epochs)])
        batches = order.tensor_split(max(10, len(order) // 100))
    optimiser = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, 6e-4, len(batches), pct_start=0.15, anneal_strategy="linear"
    )
    for step in progress(len(batches), "pre-training VGG11"):
        with fast_products(device):
            logits = network(as_inputs(pictures[batches[step].numpy()], device))
        nn.functional.cross_entropy(logits.float(), targets[batches[step]]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return network.eval().requires_grad_(False)
