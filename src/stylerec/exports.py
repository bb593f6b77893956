"""Writes what a shop takes away: a table, and the model that made it."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from stylerec.files import replacing
from stylerec.saving import save_model

FORMULA = r"(?s)[=@\t\r].*|[+-](.*[^\d.].*)?"


def write_csv(table: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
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
    output_dir: str, file: str, table: pd.DataFrame | Iterable[pd.DataFrame], model: object
) -> None:
    write_csv(table, Path(output_dir) / file)
    save_model(model, output_dir)


def _as_text(cells: pd.Series) -> pd.Series:
    cells = cells.astype(str)
    return cells.mask(cells.str.fullmatch(FORMULA), "'" + cells)
