"""The device and the random state for anything that trains with torch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import torch
from tqdm import tqdm

from stylerec.errors import StyleRecError

Weights = dict[str, dict[str, torch.Tensor]]  # a saved model's networks, by attribute


def pick_device(name: str) -> str:
    """Resolve `auto` to the best device present, and refuse a device that is absent."""
    present = ["cuda", "cpu"] if torch.cuda.is_available() else ["cpu"]
    if name == "auto":
        return present[0]
    if name.partition(":")[0] not in present:
        raise StyleRecError(f"There is no device {name!r} here. Use auto, {' or '.join(present)}.")
    return name


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Make torch repeatable inside the block, and leave the caller's random state as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def fast_products(device: str, wanted: bool = True) -> torch.autocast:
    """Multiply matrices in bfloat16 inside the block, if the processor has instructions for it."""
    abilities = torch.cpu.get_capabilities()
    native = device == "cpu" and any(abilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return torch.autocast("cpu", torch.bfloat16, enabled=native and wanted)


@contextmanager
def wide_products() -> Iterator[None]:
    """Multiply float32 matrices with oneDNN, which is twice as fast as MKL on recent AMD processors.

    torch takes that route only when it is allowed to round to bfloat16. Those processors have no
    matrix unit to gain from rounding, so keep full precision. Elsewhere nothing changes.
    """
    abilities = torch.cpu.get_capabilities()
    setting = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
    before = setting.fp32_precision
    if abilities.get("avx512_bf16") and not abilities.get("amx_bf16"):
        setting.fp32_precision = "bf16"
    try:
        yield
    finally:
        setting.fp32_precision = before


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
