"""For chapter 5's companion: the rating sheets that a class has filled in."""

from pathlib import Path

import pandas as pd

from stylerec.data.cells import as_numbers
from stylerec.data.sources import Source
from stylerec.data.tables import read_table
from stylerec.errors import StyleRecError
from stylerec.whisper.raters import N_RATERS


def read_sheets(folder: str | Path, key: pd.DataFrame) -> pd.DataFrame:
    """Rows of list, rater and rating, from a folder with one filled-in CSV for each rater."""
    sheets = []
    for path in sorted(Path(folder).expanduser().glob("*.csv")):
        table = read_table(source := Source(path), ["list", "rating"])
        lists, ratings = table["list"], as_numbers(table["rating"], source)
        source.refuse(lists, ~lists.isin(key["list"]), "is not on this run's sheet")
        source.refuse(lists, lists.duplicated(), "is rated twice")
        outside = ratings.notna() & ~ratings.isin(range(1, 6))
        source.refuse(table["rating"], outside, "is not 1, 2, 3, 4 or 5")
        sheets.append(pd.DataFrame({"list": lists, "rater": path.stem, "rating": ratings}).dropna())
    if len(sheets) < N_RATERS:
        raise StyleRecError(
            f"The study needs a CSV file from each of {N_RATERS} or more raters, and {folder} holds "
            f"{len(sheets)}."
        )
    return pd.concat(sheets, ignore_index=True)
