"""Makes one of a shop's tables from its file's text, and notes what it left out."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from stylerec.data import cells, dates, likes, styles
from stylerec.data.opinions import read_personas
from stylerec.data.scales import scale_of
from stylerec.data.shop import OPTIONAL_COLUMNS, REQUIRED_COLUMNS, STARS, Scale
from stylerec.data.sources import EVENTS, Source, plain_name
from stylerec.data.tables import require_columns
from stylerec.errors import StyleRecError, every_error

CONVERTERS: dict[str, Callable[[pd.Series, Source], pd.Series]] = {
    "item_id": cells.as_ids,
    "user_id": cells.as_users,
    "basket_id": cells.as_ids,
    "rater": cells.as_ids,
    "timestamp": dates.as_times,
    "event": likes.as_events,
    "rating": cells.as_numbers,
    "grade": cells.as_numbers,
    "quantity": cells.as_numbers,
    "available": cells.as_available,
    "styles": styles.as_styles,
    "split": cells.as_parts,
}

NEEDS = {
    "event": EVENTS,
    "timestamp": ("date_format", "since", "until"),
    "rating": ("scale", "unrated"),
}


@dataclass
class Part:
    """A table, indexed by the rows of its file."""

    source: Source
    table: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    scales: dict[str, Scale] = field(default_factory=dict)
    undone: pd.DataFrame | None = None  # pairs of a user, or a basket, and an item
    everyone: pd.Series | None = None  # the users, before any row was left out

    def keep(self, rows: pd.Series, others: str, outcome: str = "are left out") -> None:
        if not rows.all():
            self.notes.append(f"{others} of {self.source.path.name} {outcome}: {(~rows).sum():,}.")
            self.table = self.table[rows]


def read_checked(source: Source, found: pd.DataFrame, is_shared: bool) -> Part:
    """`found` is the file's text. The error names a bad cell of every bad column."""
    texts, unread = _our_columns(source, found)
    part, name = Part(source, texts), source.table
    if guests := source.listed("guests"):
        part.keep(~texts["user_id"].isin(guests), "As guests', rows")
    for column in source.listed("skip_empty"):
        if (key := _ours(source, column)) not in texts:
            raise source.refusal(f"shop.yml: {name} has no {column} to be empty.", skip_empty=[])
        part.keep(part.table[key] != "", f"For an empty {source.option(key, key)}, rows")
    texts = part.table
    if texts.empty and name != "carts":
        raise StyleRecError(f"{source.path.name} has a header, but no rows.")

    def convert(column: str) -> pd.Series:
        if column in REQUIRED_COLUMNS[name] and (name, column) != ("requests", "item_id"):
            cells.as_filled(texts[column], source)  # an empty id marks a request to answer
        return CONVERTERS.get(column, lambda same, _: same)(texts[column], source)

    part.table = pd.DataFrame(every_error(convert, texts.columns))
    for column in {"rating", "grade"} & set(texts):
        part.scales[column] = scale_of(part.table[column], texts[column], source)
    if name in ("ratings", "votes"):
        _add_personas(part, unread.loc[texts.index])
    marked = pd.Series(False, texts.index)
    if "event" in OPTIONAL_COLUMNS[name]:
        marked = likes.undone_elsewhere(unread.loc[texts.index], source, texts.columns)
    if name == "items":
        _one_row_an_item(part, source.option("repeats", "merge" * is_shared) == "merge")
    elif name in ("ratings", "votes") and "rater" not in texts:  # unnamed people may well agree
        if repeats := part.table.duplicated().sum():
            outcome = f"are kept, as different people's: {repeats:,}."
            part.notes.append(f"Duplicate rows of {source.path.name} {outcome}")
    else:
        part.keep(~repeated(part.table.assign(marked=marked)), "Duplicate rows", "count once")
    if "event" in OPTIONAL_COLUMNS[name]:
        _keep_likes(part, texts, marked)
    if "grade" in texts and (n := (part.table["grade"].isna() & (texts["item_id"] != "")).sum()):
        part.notes.append(f"Pairs with no grade do not count as right answers: {n:,}.")
    return part


def repeated(table: pd.DataFrame) -> pd.Series:
    """`table.duplicated()`, asked only of rows that share a hash. Sorting finds those quickly."""
    hashes = np.zeros(len(table), np.uint64)
    for _, column in table.items():
        is_time = column.dtype.kind == "M"
        codes = column.to_numpy() if is_time else pd.factorize(column)[0]
        hashes += codes.astype(np.int64, copy=False).view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)  # odd, so it spreads the codes and loses none
    ordered = np.sort(hashes)
    suspects = pd.Index(hashes).isin(ordered[1:][ordered[1:] == ordered[:-1]])
    found = np.zeros(len(table), bool)
    found[suspects] = table[suspects].duplicated()
    return pd.Series(found, table.index)


def _our_columns(source: Source, found: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table's columns by our names, and the file's other columns."""
    required, optional = REQUIRED_COLUMNS[source.table], OPTIONAL_COLUMNS[source.table]
    mapped = [column for column in optional if source.option(column)]
    require_columns(source, [*required, *mapped], found.columns.tolist())
    ours = {c: h for c in (*required, *optional) if (h := source.heading(c)) and h in found}
    twice = [name for name in found.columns[found.columns.duplicated()] if name]
    for name in twice:
        if name in ours.values() or source.table in ("ratings", "votes"):
            raise StyleRecError(f"{source.path.name} has two columns named {name}. Rename one.")
    unread = ~found.columns.isin([*ours.values(), *required, *optional, ""])
    for column, keys in NEEDS.items():
        for key in keys if column not in ours and column in optional else ():
            if key in source.stated and not (key == "undo" and "undone_by" in source.stated):
                message = f"shop.yml gives {key}, but {source.path.name} has no {column} column."
                raise source.refusal(message, **{column: "ITS COLUMN"})
    found, others = (
        _filled_down(source, found, ours),
        found.columns[unread & ~found.columns.duplicated()],
    )
    texts = pd.DataFrame({c: found[h] for c, h in ours.items()})
    for column in texts.columns.difference(["title", "text", "image", "available"]):
        nulls = [*cells.NULLS, *(source.listed("unrated") if column == "rating" else ())]
        texts[column] = texts[column].mask(texts[column].isin(nulls), "")
    return texts, found[others]


def _filled_down(source: Source, found: pd.DataFrame, ours: dict[str, str]) -> pd.DataFrame:
    """With `per_order`, an order's customer, time and status reach all its lines."""
    found = found.loc[:, ~found.columns.duplicated()]
    if not (order := plain_name(source.option("per_order"))):
        return found
    require_columns(source, ["per_order"], found.columns.tolist())
    shared = [ours.get(column) for column in ("user_id", "timestamp", "event")]
    shared += map(plain_name, source.listed("undone_by"))
    lines = found[found.columns.intersection(shared)]
    filled = (
        lines.mask(lines == "").groupby(found[order].mask(found[order] == "")).transform("first")
    )
    return found.assign(**lines.mask(lines == "", filled.fillna("")))


def _ours(source: Source, column: str) -> str:
    """Our name for a column that is given by either name."""
    names = REQUIRED_COLUMNS[source.table] + OPTIONAL_COLUMNS[source.table]
    return next((name for name in names if source.heading(name) == plain_name(column)), column)


def _add_personas(part: Part, others: pd.DataFrame) -> None:
    personas, extra = read_personas(others, part.source)
    part.table = part.table.join(personas)
    if extra:
        file = part.source.path.name
        part.notes.append(f"These columns of {file} are not taken as personas: {', '.join(extra)}.")


def _one_row_an_item(part: Part, merge: bool) -> None:
    """Merged rows give their commonest text, and all their styles."""
    table, ids = part.table, part.table["item_id"]
    differing = ids.duplicated() & ~table.duplicated(list(table))
    if not merge:
        part.source.refuse(ids, differing, "is listed twice, differently", repeats="merge")
        return part.keep(~ids.duplicated(), "Duplicate rows", "count once")
    part.table = table[~ids.duplicated()]
    for column in table.columns.drop("item_id"):
        values = table.loc[table[column] != "", ["item_id", column]]
        if column in ("available", "split"):
            clash = values.drop_duplicates()["item_id"].duplicated()
            part.source.refuse(ids, clash, f"has rows that differ in {column}", **{column: ""})
        ranked = values.value_counts(sort=False).sort_values(ascending=False, kind="stable")
        chosen = ranked.index.to_frame(index=False).set_index("item_id")[column]
        if column == "styles":
            chosen = styles.joined(chosen.str.split("|").explode())
        chosen = chosen[~chosen.index.duplicated()]
        part.table[column] = chosen.reindex(part.table["item_id"], fill_value="").to_numpy()
    if differing.any():
        part.notes.append(
            "Items whose rows differ get their commonest title, text and image, and all their "
            f"styles: {ids[differing].nunique():,}."
        )


def _keep_likes(part: Part, texts: pd.DataFrame, marked: pd.Series) -> None:
    source = part.source
    part.everyone = cells.spellings_of(texts["user_id"])[1] if "user_id" in texts else None
    if "timestamp" in texts:
        times = part.table["timestamp"]
        part.keep(dates.within_period(times, texts["timestamp"], source), "By their dates, rows")
    liked, part.undone = likes.sort_out(
        part.table, source, part.scales.get("rating", STARS), marked[part.table.index]
    )
    others = "As returns, low ratings, the likes that those undo, or ignored events, rows"
    part.keep(liked, others)
    if part.table.empty and source.table != "carts":
        raise StyleRecError(f"No row of {source.path.name} is left. {' '.join(part.notes)}")
    if "timestamp" in texts and part.table["timestamp"].hasnans:
        try:
            cells.as_filled(texts.loc[part.table.index, "timestamp"], source)
        except StyleRecError as error:  # only a split by time needs them all
            part.table.attrs["undated"] = str(error)
