"""Whole-file operations that the cache and the runner share."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from stylerec.errors import StyleRecError
from stylerec.locations import cache_root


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
