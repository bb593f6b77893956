"""Reads and writes a shop's folder."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.data.cells import is_among
from stylerec.data.images import unreadable
from stylerec.data.likes import unknown_events
from stylerec.data.schema import Part, read_checked
from stylerec.data.shop import REQUIRED_COLUMNS, Shop
from stylerec.data.sources import SHEETS, SHOP_FILES, Source, locate, read_shop_file, table_files
from stylerec.data.starter import starter
from stylerec.data.tables import read_table
from stylerec.errors import StyleRecError, every_error
from stylerec.files import require_empty

EVERYTHING = (*REQUIRED_COLUMNS, "pictures")
LISTED = 50  # unreadable pictures that are named


def read_folder(folder: str | Path, parts: Collection[str] = EVERYTHING) -> Shop:
    """Read the items, and those of `parts` that the folder has: its tables, and "pictures"."""
    reader = FolderReader(Path(folder).expanduser())
    read = every_error(reader.part, [n for n in REQUIRED_COLUMNS if n == "items" or n in parts])
    return reader.assemble(
        {name: part for name, part in read.items() if part}, "pictures" in parts
    )[0]


class FolderReader:
    """Reads a file once, however many tables it feeds."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            hint = " Give the folder that holds that file." if folder.exists() else ""
            raise StyleRecError(f"There is no folder {folder}.{hint}")
        read_shop_file(folder)  # a fault in it is no one table's
        self.folder, self.sources = folder, dict[str, Source]()
        self.texts: dict[tuple[object, ...], pd.DataFrame] = {}
        for name in REQUIRED_COLUMNS:
            with suppress(StyleRecError):  # it is raised if that table is asked for
                if source := locate(folder, name):
                    self.sources[name] = source

    def part(self, name: str) -> Part | None:
        """One table with its notes, or None if the folder lacks it."""
        if not (source := locate(self.folder, name)):
            if name == "items":
                lacks = f"The folder {self.folder} has no items.csv, which every chapter needs."
                raise StyleRecError(f"{lacks}\n{starter(self.folder)}".strip())
            return None
        is_shared = [other.path for other in self.sources.values()].count(source.path) > 1
        key = (source.path, *map(source.option, ("sheet", "encoding", "quotes")))
        if (text := self.texts.get(key)) is None:
            text = read_table(source, REQUIRED_COLUMNS[name])
        if is_shared and source.path.suffix.lower() not in (".parquet", *SHEETS):
            self.texts[key] = text  # what is read of the other kinds depends on the table
        return read_checked(source, text, is_shared)

    def parts(self) -> Iterator[tuple[str, Part | StyleRecError]]:
        """Each table that the folder has, or its fault, which does not stop the others."""
        for name in REQUIRED_COLUMNS:
            try:
                if part := self.part(name):
                    yield name, part
            except StyleRecError as error:
                yield name, error.with_traceback(None)  # its frames hold the file's text
        self.texts.clear()

    def files(self) -> list[Path]:
        """All that a chapter may read: shop.yml, the tables and the pictures, wherever they are."""
        paths = [self.folder / name for name in SHOP_FILES]
        paths += [source.path for source in self.sources.values()]
        with suppress(StyleRecError):  # a run says what is wrong
            if items := self.part("items"):
                paths += _picture_paths(self.folder, items).tolist()
        return [path for path in dict.fromkeys(paths) if path.exists()]

    def assemble(self, read: dict[str, Part], with_pictures: bool) -> tuple[Shop, list[str]]:
        """Join the tables to the catalogue. What cannot be used is left out, and notes count it."""
        items, about, tables = read["items"], [], {}
        for name, part in read.items():
            table = part.table
            known = is_among(table["item_id"], items.table["item_id"]) | (table["item_id"] == "")
            about += part.notes
            if not known.all():
                about.append(_unknown_note(part, known, items))
            # A model ignores unknown items, and every cart must be served.
            tables[name] = table[known | (name == "carts")].reset_index(drop=True)
        used = [source.path for source in self.sources.values()]
        if unread := [path.name for path in table_files(self.folder) if path not in used]:
            about.append(
                f"These files look like tables, and were not read: {', '.join(unread[:LISTED])}. "
                "To use one, name it in shop.yml."
            )
        pictures, notes = _pictures(self.folder, items) if with_pictures else ({}, [])
        users, disliked = pd.Series(dtype=str), None
        if clicks := read.get("interactions"):
            users, disliked = clicks.everyone, clicks.undone
        shop = Shop(
            self.folder.resolve().name,
            tables,
            pictures,
            " ".join([Shop.about, *about, *notes]),
            users=pd.Index(users, dtype=str).rename(None),
            disliked=disliked,
            scales={column: s for part in read.values() for column, s in part.scales.items()},
        )
        return shop, about + notes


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
    if stated := {name: line for name in tables if (line := _to_state(shop, name))}:
        lines = [Source(folder, name).line(**line) + "\n" for name, line in stated.items()]
        (folder / SHOP_FILES[0]).write_text("".join(lines), "utf-8")


def _to_state(shop: Shop, name: str) -> dict[str, object]:
    """What a table's file would not say by itself."""
    table, stated = shop[name], dict[str, object]()
    for column in shop.scales.keys() & set(table):
        stated["scale"] = list(shop.scales[column])
    if "event" in table and (events := unknown_events(table["event"], Source(Path()))):
        stated["like"] = events
    if any(
        table[c].astype(str).str.contains("\n").any()
        for c in table.select_dtypes(exclude=["number", "datetime"])
    ):
        stated["quotes"] = "csv"
    if "styles" in table and table["styles"].str.contains("[,;]").any():
        stated["style_separator"] = "|"
    return stated


def _unknown_note(part: Part, known: pd.Series, items: Part) -> str:
    """Ids that were meant to match are refused. Others are of items that the shop has dropped."""

    def loosely(ids: pd.Series) -> pd.Series:
        return ids.str.casefold().str.lstrip("0").str.replace(r"[.,]0+$", "", regex=True)

    source, unknown, catalogue = part.source, part.table["item_id"][~known], items.source.path.name
    near = is_among(loosely(unknown), loosely(items.table["item_id"]))
    if near.sum() > min(10, len(known) / 2) and near.sum() > len(known) / 10:
        problem = (
            f"differs from an id in {catalogue} only in its leading zeros, case or decimal point, "
            "which spreadsheets change. Export both files again, with the ids as text"
        )
        source.refuse(unknown, near, problem)
    if not known.any() and source.table != "carts":
        problem = f"is not in {catalogue}, and nor is any other"
        source.refuse(unknown, ~known, problem, item_id="ITS COLUMN")
    return (
        f"Rows of {source.path.name} that name an item missing from {catalogue} are left out: "
        f"{len(unknown):,}, the first being {unknown.iloc[0]!r} in row {unknown.index[0]}. "
        f"That is {len(unknown) / len(known):.1%} of them."
    )


def _picture_paths(folder: Path, items: Part) -> pd.Series:
    images = items.table.get("image", pd.Series(dtype=str))
    return images[images != ""].map(lambda image: folder / image.replace("\\", "/"))


def _pictures(folder: Path, items: Part) -> tuple[dict[str, Path | np.ndarray], list[str]]:
    paths, file, table = _picture_paths(folder, items), items.source.path.name, items.table
    faults = dict(zip(paths.index, unreadable(paths.tolist()), strict=True))
    bad = [f"{table['image'][row]} (row {row}: {fault})" for row, fault in faults.items() if fault]
    rest = f", and {len(bad) - LISTED:,} more" if len(bad) > LISTED else ""
    note = f"These pictures in {file} are left out: {', '.join(bad[:LISTED])}{rest}."
    if len(bad) == len(paths) > 1:
        note = f"No picture in {file} opens, such as {bad[0]}. Paths start from the shop's folder."
    found = zip(table["item_id"][paths.index], paths, faults.values(), strict=True)
    return {item: path for item, path, fault in found if not fault}, [note] if bad else []
