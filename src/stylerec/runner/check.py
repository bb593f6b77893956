"""Says which chapters a shop's folder can run, by making each one's split and training nothing."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from stylerec.data.clicks import Clicks
from stylerec.data.folder import FolderReader
from stylerec.data.shop import REQUIRED_COLUMNS, Shop
from stylerec.dpp.baskets import split_baskets
from stylerec.errors import StyleRecError
from stylerec.evaluation.periods import default_parts, held_out_periods
from stylerec.evaluation.splits import split_users
from stylerec.personas.data import all_targets, has_personas, split_pictures
from stylerec.runner.project import Project
from stylerec.scr.data import StyleData, prepare_styles
from stylerec.whisper.pairs import split_requests

type Defaults = dict[str, Any]


def _start(shop: Shop, p: Defaults) -> object:
    every = Clicks.from_table(shop["interactions"], shop.item_ids).filtered(min_items=2)
    return split_users(every, validation=0.1, test=0.25, hidden=0.2, seed=0)


def _baselines(shop: Shop, p: Defaults) -> object:
    return held_out_periods(shop, default_parts(shop["interactions"], p["seed"]))


def _personas(shop: Shop, p: Defaults) -> object:
    sizes = (p["n_train"], p["n_validation"], p["n_test"], p["n_raters"])
    return split_pictures(shop, *sizes, p["seed"])


def _scr(shop: Shop, p: Defaults) -> StyleData:
    return prepare_styles(shop, p["min_items"], p["min_users"], p["labelled_share"], p["seed"])


def _storefront(shop: Shop, p: Defaults) -> None:
    """It does without a table that is missing, but not with one that is too small."""
    if has_personas(shop):
        all_targets(shop)
    if "requests" in shop.tables and shop["requests"]["item_id"].any() and shop.texts().any():
        split_requests(shop, p["seed"])


CHAPTERS: dict[str, tuple[tuple[str, ...], Callable[[Shop, Defaults], object]]] = {
    "00_start": (("interactions",), _start),
    "01_baselines": (("interactions",), _baselines),
    "02_personas": (("ratings", "votes"), _personas),
    "03_scr": (("interactions",), _scr),
    "04_injection": (("interactions",), lambda shop, p: _scr(shop, p).with_styles(shop.name)),
    "05_whisper": (("requests",), lambda shop, p: split_requests(shop, p["seed"])),
    "06_dpp": (
        ("baskets", "carts"),
        lambda shop, p: split_baskets(shop, p["rank"], p["largest_basket"], p["seed"]),
    ),
    "07_storefront": (tuple(REQUIRED_COLUMNS), _storefront),
}


def report(folder: Path, project: Project) -> Iterator[str]:
    """The report's lines. After the last, an error is raised if any file has a fault."""
    reader, read, faults = FolderReader(folder), {}, {}
    for name in REQUIRED_COLUMNS:
        try:
            if part := reader.part(name):
                read[name] = part
                rows = f"{len(part.table):,} rows from {part.source.path.name}"
                yield f"{name}: {rows}, with {', '.join(part.table.columns)}"
        except StyleRecError as error:
            faults[name] = str(error)
            yield str(error)
    if "items" in faults:
        raise StyleRecError("No chapter can run until the items can be read.")
    shop, notes = reader.assemble(read, with_pictures=True)
    yield from [*notes, ""]

    for chapter in project.chapters():
        if chapter.name in CHAPTERS:
            tables, split = CHAPTERS[chapter.name]
            try:
                if faults.keys() & tables:
                    raise StyleRecError(f"Mend {' and '.join(t for t in faults if t in tables)}.")
                split(shop, {name: p.default for name, p in chapter.parameters.items()})
                yield f"{chapter.name}: can run"
            except StyleRecError as error:
                yield f"{chapter.name}: cannot run. {error}"
    if faults:
        raise StyleRecError(f"These tables have faults: {', '.join(faults)}.")
