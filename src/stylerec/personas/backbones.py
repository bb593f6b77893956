"""Frozen networks that turn pictures into features: in-house, pre-trained, or none at all."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from stylerec.compute import wide_products
from stylerec.personas import vgg
from stylerec.personas.pictures import as_inputs
from stylerec.pretrained import load_once, loading, model_label, model_source
from stylerec.training import Weights, progress

PIXELS_AT_ONCE = 200_000


class Backbone(Protocol):
    size: int  # the side of the pictures that it takes

    @property
    def name(self) -> str: ...

    def layers(self, pictures: np.ndarray) -> list[np.ndarray]:
        """Pictures × features for one or more layers. The last hidden layer comes last."""


@dataclass
class Pixels:
    size: int = vgg.PICTURE_SIZE
    name: str = "pixels"

    def layers(self, pictures: np.ndarray) -> list[np.ndarray]:
        return [pictures.reshape(len(pictures), -1).astype(np.float32) / 255]


@dataclass
class InHouse:
    network: nn.Sequential
    device: str
    size: int = vgg.PICTURE_SIZE
    name: str = "vgg11"

    def layers(self, pictures: np.ndarray) -> list[np.ndarray]:
        early, late = self.network[0], self.network[1]
        assert isinstance(early, nn.Sequential)

        def outputs(inputs: Tensor) -> list[Tensor]:
            third_block = early[:15](inputs)
            fourth_block = early[15:](third_block)
            return [third_block, fourth_block, late(fourth_block)]

        return _in_batches(outputs, pictures, self.device)

    def rebuild(self, saved: Weights) -> None:
        self.network = vgg.small_vgg11(len(saved["network"]["last.bias"]))

    def last_block(self) -> nn.Module:
        """The layers that lead from the second-last features to the last."""
        return nn.Sequential(nn.Unflatten(1, (-1, 1, 1)), self.network[1])

    def own_logits(self, last_hidden: np.ndarray) -> np.ndarray:
        """What the network's own last layer says, as pre-training left it."""
        return self.network[2](torch.tensor(last_hidden, device=self.device)).cpu().numpy()


@dataclass
class Pretrained:
    """A timm or transformers model, by its hub name or from a folder, read at its pooled output."""

    source: str | Path
    size: int
    device: str

    def __post_init__(self) -> None:
        self.source = model_source(self.source)

    @property
    def name(self) -> str:
        return re.split(r"[.-]", model_label(self.source).rpartition("/")[2])[0] or "network"

    def layers(self, pictures: np.ndarray) -> list[np.ndarray]:
        model = load_once(_frozen, self.source, self.device)
        return _in_batches(lambda inputs: [model(inputs).pooler_output], pictures, self.device)


def _frozen(source: str | Path, device: str) -> nn.Module:
    with loading(source):
        model = AutoModel.from_pretrained(source, dtype=torch.float32).to(device).eval()
    for layer in model.modules():
        if type(layer) is nn.Conv2d and (layer.padding, layer.groups) == ((0, 0), 1):
            layer.__class__ = _MaybeDense
    return model


class _MaybeDense(nn.Conv2d):
    """A filter as large as its input is a dense layer, which is how timm holds VGG's two.

    As a convolution, its 400 MB of weights would be laid out afresh for every batch.
    """

    def forward(self, input: Tensor) -> Tensor:
        if input.shape[2:] != self.kernel_size:
            return super().forward(input)
        outputs = nn.functional.linear(input.flatten(1), self.weight.flatten(1), self.bias)
        return outputs[..., None, None]


@torch.no_grad()
@wide_products()
def _in_batches(
    outputs: Callable[[Tensor], list[Tensor]], pictures: np.ndarray, device: str
) -> list[np.ndarray]:
    """Each batch is copied into place. Kept as it is, it would pin the memory that made it."""
    step = max(1, PIXELS_AT_ONCE // pictures.shape[1] ** 2)
    found: list[np.ndarray] = []
    for number in progress(-(-len(pictures) // step), "reading pictures"):
        rows = slice(number * step, (number + 1) * step)
        layers = outputs(as_inputs(pictures[rows], device))
        found = found or [np.empty((len(pictures), its[0].numel()), np.float32) for its in layers]
        for whole, layer in zip(found, layers, strict=True):
            whole[rows] = layer.flatten(1).cpu().numpy()
    return found
