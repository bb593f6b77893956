"""Fetches the public files that data/manifest.tsv lists, and checks their SHA-256."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

import pooch
from tqdm import tqdm

from stylerec.errors import StyleRecError
from stylerec.files import bundle, cache_root, content_digest


@dataclass(frozen=True)
class PublicFile:
    name: str
    sha256: str
    url: str


def manifest() -> dict[str, PublicFile]:
    with (bundle() / "data" / "manifest.tsv").open(encoding="utf-8", newline="") as stream:
        rows = csv.DictReader(stream, delimiter="\t")
        return {row["file"]: PublicFile(row["file"], row["sha256"], row["url"]) for row in rows}


def fetch_folder(folder: str) -> dict[str, Path]:
    """Local copies of all the files under one folder of the manifest, by their names in it."""
    files = [file for name, file in manifest().items() if name.startswith(f"{folder}/")]
    return {file.name.removeprefix(f"{folder}/"): fetch(file) for file in files}


def fetch(file: PublicFile) -> Path:
    """A checked local copy: the mirror's, else an earlier download, else a new download."""
    mirror = os.environ.get("STYLEREC_DATA_MIRROR")
    if mirror and not Path(mirror).is_dir():
        raise StyleRecError(f"STYLEREC_DATA_MIRROR is {mirror}, which is not a folder.")
    if mirror and (copy := Path(mirror) / file.name).exists():
        if content_digest(copy) != file.sha256:
            raise StyleRecError(
                f"{file.name} in STYLEREC_DATA_MIRROR has the wrong SHA-256.\n"
                f"Remove it, or replace it with {file.url}"
            )
        return copy

    target = cache_root() / "downloads" / file.name
    level = pooch.get_logger().level
    pooch.get_logger().setLevel("WARNING")
    try:
        # The bar stays hidden until pooch has something to download, and takes a moment over it.
        with tqdm(total=1, desc=file.name, unit="B", unit_scale=True, delay=0.2) as bar:
            downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=2**16, timeout=30)
            pooch.retrieve(file.url, file.sha256, target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong hash
        raise StyleRecError(
            f"Could not download {file.name}: {_reason(error)}.\nIts address is {file.url}\n"
            f"Try again, or save it as FOLDER/{file.name} and set STYLEREC_DATA_MIRROR=FOLDER."
        ) from None
    finally:
        pooch.get_logger().setLevel(level)
    return target


def _reason(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "what arrived has the wrong SHA-256"
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    return error.strerror or "the connection failed"
