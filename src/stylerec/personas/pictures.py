"""From a shop's pictures to a network's inputs, with the random changes used in training."""

from collections.abc import Iterable

import numpy as np
import torch
from PIL import Image, ImageOps

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def squares(pictures: Iterable[Image.Image], size: int) -> np.ndarray:
    """Pictures × size × size × RGB. A tall picture is padded, so that no hem is cropped off."""

    def square(picture: Image.Image) -> Image.Image:
        thinnest = -(-max(picture.size) // size)  # or a sliver would shrink to no width at all
        picture = picture.resize((max(picture.width, thinnest), max(picture.height, thinnest)))
        return ImageOps.pad(picture.convert("RGB"), (size, size), color="white")

    padded = map(square, pictures)
    return np.array(list(map(np.asarray, padded)), np.uint8).reshape(-1, size, size, 3)


def as_inputs(pictures: np.ndarray, device: str) -> torch.Tensor:
    """Bytes to floats, scaled as ImageNet networks expect."""
    pixels = torch.tensor(pictures, device=device) / 255
    pixels = (pixels - pixels.new_tensor(IMAGENET_MEAN)) / pixels.new_tensor(IMAGENET_STD)
    return pixels.permute(0, 3, 1, 2)


def augment(pictures: np.ndarray, seed: int) -> np.ndarray:
    """Shift each picture at random, by up to a twenty-fifth of its side."""
    rng, size = np.random.default_rng(seed), pictures.shape[1]
    reach = max(1, size // 25)
    padded = np.pad(pictures, [(0, 0), (reach, reach), (reach, reach), (0, 0)], mode="edge")
    changed = np.empty_like(pictures)
    for number, picture in enumerate(padded):
        top, left = rng.integers(2 * reach + 1, size=2)
        changed[number] = picture[top : top + size, left : left + size]
    return changed
