"""What the training loops share: a progress bar, and the weights that are kept."""

from collections.abc import Iterable

import torch
from tqdm import tqdm

type Weights = dict[str, dict[str, torch.Tensor]]  # a saved model's networks, by attribute


def progress(count: int, what: str) -> Iterable[int]:
    """`range(count)`, with a progress bar once it has run for a while."""
    return tqdm(range(count), desc=what, delay=10, mininterval=2, leave=False)


class BestEpoch:
    """Remembers a network's weights at its highest validation score; the first epoch wins a tie."""

    def __init__(self, network: torch.nn.Module) -> None:
        self.network = network
        self.scores: list[float] = []
        self.weights: dict[str, torch.Tensor] = {}

    def record(self, score: float) -> None:
        if not self.scores or score > max(self.scores):
            self.weights = {k: v.clone() for k, v in self.network.state_dict().items()}
        self.scores.append(score)

    def restore(self) -> None:
        self.network.load_state_dict(self.weights)
        self.network.eval()
