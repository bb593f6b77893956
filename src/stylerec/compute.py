"""How torch computes: on which device, from which seed, and with which arithmetic and memory."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from stylerec.errors import StyleRecError

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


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


def keep_freed_memory() -> None:
    """For a program to call once, on Linux. It speeds up training, and no result changes.

    glibc hands a block of over 32 MB back to the system at once, so a loop that makes a large
    gradient pays to have its pages mapped again in every step. This cannot be undone.
    """
    if platform.libc_ver()[0] == "glibc":
        for megabytes in (32, 256):  # an older glibc accepts only the first
            ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, megabytes * 2**20)
            ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2 * megabytes * 2**20)
