"""Where the book's files and the cache are, and operations on whole files."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs
from filelock import FileLock

from stylerec.errors import StyleRecError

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


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `target` in one step, and only if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def locked(folder: Path) -> FileLock:
    """Held while several files of a folder are replaced, so that two runs' files never mix."""
    name = hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16]
    return FileLock(cache_root() / "locks" / name)


def require_empty(target: Path) -> None:
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise StyleRecError(f"{target} already holds something. Name a new or empty folder.")


def files_in(folder: Path) -> list[Path]:
    """All the files under a folder, also those behind a link."""
    return sorted(p for p in folder.rglob("*", recurse_symlinks=True) if p.is_file())


def content_digest(path: Path) -> str:
    """The SHA-256 of a file, or one digest for the names and contents of a folder's files."""
    if path.is_dir():
        names = sorted(p.relative_to(path).as_posix() for p in files_in(path))
        listing = [(name, content_digest(path / name)) for name in names]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
