"""Where the book's own files and the cache are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def bundle() -> Path:
    """The folder that holds notebooks/, book/ and data/: inside a wheel, or else the checkout."""
    packed = PACKAGE / "_bundle"
    return packed if packed.is_dir() else PACKAGE.parents[1]


def cache_root() -> Path:
    """The folder for downloads and for the results of costly steps."""
    return Path(os.environ.get("STYLEREC_CACHE") or platformdirs.user_cache_dir("stylerec"))


def results_cache() -> Path:
    """The folder for costly steps alone. It moves by itself, so a cold run keeps its downloads."""
    return Path(os.environ.get("STYLEREC_RESULTS_CACHE") or cache_root() / "results")
