"""Keeps a shop's results from being replaced by a run on other data."""

import csv
import json
import os
from pathlib import Path

from stylerec.data.catalogue import BUILT_IN, folder_of, parse
from stylerec.errors import StyleRecError
from stylerec.files import replacing

MARK = ".data.json"  # beside the results: the data sets' names, and the ways to the folders


def require_replaceable(results: Path, data: str) -> None:
    """Results from folders give way only to a run on those folders, with the same one first."""
    new = _sources(results, data)
    if (results / MARK).exists():
        old = json.loads((results / MARK).read_bytes())
    else:  # these results say only what their data sets were called
        old, new = _names_in(results / "metrics.csv"), [(results / n).resolve().name for n in new]
    folders = [name for name in old if name not in BUILT_IN]
    if folders and (new[0] != old[0] or not set(folders) <= set(new)):
        raise StyleRecError(
            f"{results} holds the results of the folder {Path(folders[0]).name}, and this run is on "
            f"{data}. Give it another place, with --out or output_dir, or move those results away."
        )


def mark(results: Path, data: str) -> None:
    with replacing(results / MARK) as scratch:
        scratch.write_text(json.dumps(_sources(results, data)), "utf-8")


def _sources(results: Path, data: str) -> list[str]:
    """A folder is known by the way to it, so that a project can be moved whole."""
    folders = {name: folder_of(name) for name in parse(data)}
    return [
        f"./{os.path.relpath(folder.resolve(), results.resolve())}" if folder else name
        for name, folder in folders.items()
    ]


def _names_in(metrics: Path) -> list[str]:
    if not metrics.exists():
        return []
    with metrics.open(encoding="utf-8", newline="") as stream:
        return list(dict.fromkeys(row.get("dataset", "") for row in csv.DictReader(stream)))
