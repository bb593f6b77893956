"""Reads and writes a shop's folder."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.data.images import unreadable
from stylerec.data.schema import read_checked
from stylerec.data.shop import REQUIRED_COLUMNS, Shop
from stylerec.data.tables import SUFFIXES
from stylerec.errors import StyleRecError, every_error
from stylerec.files import require_empty

EVERYTHING = (*REQUIRED_COLUMNS, "pictures")
LISTED = 50  # unreadable pictures that are named


def read_folder(folder: str | Path, parts: Collection[str] = EVERYTHING) -> Shop:
    """Read the items, and those of `parts` that the folder has: its tables, and "pictures"."""
    folder = Path(folder)
    names = [name for name in REQUIRED_COLUMNS if name == "items" or name in parts]
    read = every_error(lambda name: read_part(folder, name), names)
    found = {name: part for name, part in read.items() if part}
    return assemble(folder, found, "pictures" in parts)[0]


def read_part(folder: Path, name: str) -> tuple[pd.DataFrame, list[str]] | None:
    """One table with its notes, or None if the folder lacks it."""
    if not folder.is_dir():
        raise StyleRecError(f"There is no folder {folder}.")
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == name)
    paths = [path for path in named if path.suffix.lower() in SUFFIXES]
    if len(paths) > 1:
        raise StyleRecError(f"The folder has both {paths[0].name} and {paths[1].name}. Keep one.")
    if paths:
        return read_checked(name, paths[0])
    if sheets := [path.name for path in named if path.suffix.lower() in (".xlsx", ".xls", ".ods")]:
        raise StyleRecError(f"{sheets[0]} is a spreadsheet. Save it as {name}.csv.")
    if name == "items":
        raise StyleRecError(f"The folder {folder} has no items.csv, which every chapter needs.")
    return None


def assemble(
    folder: Path, read: dict[str, tuple[pd.DataFrame, list[str]]], with_pictures: bool
) -> tuple[Shop, list[str]]:
    """Join the tables to the catalogue. What cannot be used is left out, and notes count it."""
    items, about, tables = read["items"][0], [], {}
    for name, (table, notes) in read.items():
        known = table["item_id"].isin(items["item_id"]) | (table["item_id"] == "")
        about += notes
        if not known.all():
            about.append(
                _unknown_note(name, table["item_id"][~known], len(table), items["item_id"])
            )
        # A model ignores unknown items, and every cart must be served.
        tables[name] = table[known | (name == "carts")].reset_index(drop=True)
    users = read["interactions"][0]["user_id"].unique() if "interactions" in read else []
    pictures, notes = _pictures(folder, items) if with_pictures and "image" in items else ({}, [])
    text, name = " ".join([Shop.about, *about, *notes]), folder.resolve().name
    return Shop(name, tables, pictures, text, users=pd.Index(users, dtype=str)), about + notes


def write_folder(shop: Shop, folder: str | Path) -> None:
    """Write a shop as a new folder that `read_folder` reads back."""
    require_empty(folder := Path(folder))
    folder.mkdir(parents=True, exist_ok=True)
    tables = dict(shop.tables)
    if shop.pictures:
        (folder / "images").mkdir()
        names = {item: f"images/{number}.png" for number, item in enumerate(shop.pictures)}
        for item, name in names.items():
            shop.picture(item).save(folder / name)
        tables["items"] = shop["items"].assign(image=shop["items"]["item_id"].map(names))
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)


def _unknown_note(name: str, unknown: pd.Series, n_rows: int, ids: pd.Series) -> str:
    first = f"{unknown.iloc[0]!r} in row {unknown.index[0]}"
    if unknown.str.lstrip("0").isin(ids.str.lstrip("0")).sum() > max(10, n_rows / 10):
        raise StyleRecError(
            f"Many ids in {name}.csv differ from items.csv's only in their leading "
            "zeros, which spreadsheets drop. Export both files again, with the ids as text."
        )
    return (
        f"Rows of {name}.csv that name an item missing from items.csv are left out: "
        f"{len(unknown):,}, the first being {first}. That is {len(unknown) / n_rows:.1%} of them."
    )


def _pictures(folder: Path, items: pd.DataFrame) -> tuple[dict[str, Path | np.ndarray], list[str]]:
    items = items[items["image"] != ""]
    paths = [folder / image.replace("\\", "/") for image in items["image"]]
    faults = unreadable(paths)
    named = zip(items["image"], items.index, faults, strict=True)
    bad = [f"{image} (row {row}: {fault})" for image, row, fault in named if fault]
    rest = f", and {len(bad) - LISTED:,} more" if len(bad) > LISTED else ""
    note = f"These pictures in items.csv are left out: {', '.join(bad[:LISTED])}{rest}."
    if len(bad) == len(paths) > 1:
        note = (
            f"No picture in items.csv opens, such as {bad[0]}. Paths start from the shop's folder."
        )
    found = zip(items["item_id"], paths, faults, strict=True)
    return {item: path for item, path, fault in found if not fault}, [note] if bad else []
