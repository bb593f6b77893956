"""Reads a column of styles, so that each cell has them once, spelt one way, with | between."""

import pandas as pd

from stylerec.data.sources import Source

MAX_STYLES = 500


def as_styles(column: pd.Series, source: Source) -> pd.Series:
    names = _split(column, source.option("style_separator") or _separator(column, source))
    source.refuse(
        column,
        names.str.contains("|", regex=False).groupby(level=0).any(),
        "has a | inside a style's name",
        style_separator="|",
    )
    keys = names.str.casefold()
    too_many = pd.Series(pd.factorize(keys)[0] >= MAX_STYLES, keys.index).groupby(level=0).any()
    problem = f"takes the number of styles past {MAX_STYLES}. Keep the main ones, or do without"
    source.refuse(column, too_many & (too_many.cumsum() == 1), problem, styles="")
    spellings = names.value_counts().index
    commonest = dict(zip(spellings.str.casefold()[::-1], spellings[::-1], strict=True))
    return joined(keys.map(commonest)).reindex(column.index, fill_value="")


def joined(names: pd.Series) -> pd.Series:
    """For each label of the index, its distinct names as one cell."""
    cells: dict[object, dict[str, None]] = {}
    for label, name in zip(names.index, names.tolist(), strict=True):
        cells.setdefault(label, {})[name] = None
    return pd.Series(map("|".join, cells.values()), list(cells), dtype=str)


def _separator(column: pd.Series, source: Source) -> str:
    """Any mark but | separates only if what it parts is also met in other company."""
    distinct = column.str.casefold().drop_duplicates()
    used = [mark for mark in ",;，、\n|" if distinct.str.contains(mark, regex=False).any()]
    if not used:  # a slash may well be part of a name
        return "|" if _split(distinct, "/").is_unique else "/"
    if used != ["|"] and (len(used) > 1 or _split(distinct, used[0]).is_unique):
        doubtful = column.str.contains(used[0], regex=False)
        problem = "may be one style or several. Say what separates them: | if nothing does"
        source.refuse(column, doubtful, problem, style_separator=used[0])
    return used[0]


def _split(column: pd.Series, separator: str) -> pd.Series:
    """A cell may be a list as Python or a database prints it: ['boho', 'edgy'] or {boho,edgy}."""
    listed = column.str.fullmatch(r"\[.*\]|\{.*\}")
    bare = (
        column[listed]
        .str.slice(1, -1)
        .str.replace(r"""["']?\s*(^|,|$)\s*["']?""", r"\1", regex=True)
    )
    names = (
        column.mask(listed, bare)
        .str.normalize("NFC")
        .str.split(separator, regex=False)
        .explode()
        .astype(str)
    )
    names = names.str.strip().str.replace(r"\s+", " ", regex=True)
    return names[names != ""]
