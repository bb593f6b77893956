"""Writes what a shop takes away: a table, and the model that made it."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from stylerec.chapters import Prepared, entries
from stylerec.files import replacing
from stylerec.saving import save_model
from stylerec.saving.folder import SETTINGS

type Table = pd.DataFrame | Iterable[pd.DataFrame]

FORMULA = r"(?s)[=@\t\r].*|[+-](.*[^\d.].*)?"


@dataclass(frozen=True)
class Export:
    """Public data gets none, so has only the name that the file would have."""

    file: str
    name: str = ""
    model: Any = None
    table: Table = ()
    is_saved: bool = False  # a reader's own class has no stored format


def write_csv(table: Table, path: Path) -> None:
    """UTF-8, from a table or its pieces. What a spreadsheet would run gets an apostrophe in front."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        for number, piece in enumerate([table] if isinstance(table, pd.DataFrame) else table):
            text = piece.select_dtypes(exclude="number")
            piece = piece.assign(**{name: _as_text(text[name]) for name in text})
            header = number == 0 and _as_text(pd.Series(piece.columns)).tolist()
            piece.to_csv(
                stream, header=header, index=False, float_format="%.6g", lineterminator="\n"
            )


def hand_over(
    prepared: Prepared,
    file: str,
    names: Iterable[str],
    on_validation: Callable[[str], float],
    refit: Callable[[str], tuple[Any, Table]],
) -> Export:
    """Choose a model, fit it again on all the data, and write it with its table."""
    if prepared.shop.public:
        return Export(file)
    settings = prepared.settings
    name = settings.export_model or max(names, key=on_validation)
    model, table = refit(name)
    write_csv(table, Path(settings.output_dir) / file)
    if is_saved := name not in entries.names(settings):
        save_model(model, settings.output_dir)
    elif (old := Path(settings.output_dir) / SETTINGS).exists():
        print(
            f"{old} is from an earlier run: {name} made {file}, and is not saved.", file=sys.stderr
        )
    return Export(file, name, model, table, is_saved)


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype(str)
    return cells.mask(cells.str.fullmatch(FORMULA), "'" + cells)
