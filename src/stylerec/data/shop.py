"""The tables that every chapter works from, whoever the data belongs to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from stylerec.data.images import open_picture
from stylerec.errors import StyleRecError

PARTS = ("train", "validation", "test")  # the values of a `split` column
REQUIRED_COLUMNS = {
    "items": ("item_id",),
    "interactions": ("user_id", "item_id"),
    "ratings": ("item_id",),
    "votes": ("item_id",),
    "requests": ("request", "item_id"),
    "baskets": ("basket_id", "item_id"),
    "carts": ("basket_id", "item_id"),
}
OPTIONAL_COLUMNS = {
    "items": ("title", "text", "styles", "image", "available", "split"),
    "interactions": ("timestamp", "event", "rating", "quantity", "split"),
    "ratings": ("rater", "split"),
    "votes": ("rater", "split"),
    "requests": ("grade", "split"),
    "baskets": ("event", "quantity", "split"),
    "carts": ("event", "quantity"),
}

type Scale = tuple[float, float]  # the lowest and the highest value that could have been given

STARS = (1, 5)


def evident_scale(grades: pd.Series) -> Scale | None:
    """The grades' extremes, if they are those of a usual scale and neither is a stray."""
    low, high = grades.min(), grades.max()
    fewest = min((grades == low).sum(), (grades == high).sum())
    is_usual = low in (0, 1) and high in (1, 2, 3, 4, 5, 10, 100) and low < high
    return (
        (float(low), float(high)) if is_usual and fewest >= max(2, grades.count() / 100) else None
    )


def persona_columns(table: pd.DataFrame) -> list[str]:
    """The columns of a ratings or votes table that name a persona."""
    return [c for c in table.columns if c not in ("item_id", "rater", "split")]


@dataclass(frozen=True)
class Shop:
    """One data set. Ids are text, and `pictures` maps an item's id to a file or to its pixels.

    `pretraining`, where a data set has one, returns other pictures with one persona's number each.
    `users`, for a folder, has even those whose every row was left out. `disliked` has the user_id
    and item_id of what was returned or rated low. `scales` are those of "rating" and "grade".
    """

    name: str
    tables: dict[str, pd.DataFrame]
    pictures: dict[str, Path | np.ndarray] = field(default_factory=dict)
    about: str = "It was read from a folder."
    simulated: bool = False
    pretraining: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    public: bool = False
    users: pd.Index | None = None
    disliked: pd.DataFrame | None = None
    scales: dict[str, Scale] = field(default_factory=dict)

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.tables:
            raise StyleRecError(
                f"{self.name} has no {table}.csv (columns: {', '.join(REQUIRED_COLUMNS[table])}), "
                "which this step needs."
            )
        return self.tables[table]

    def __repr__(self) -> str:
        sizes = ", ".join(f"{len(table):,} {name}" for name, table in self.tables.items())
        return f"Shop({self.name}: {sizes})"

    @property
    def item_ids(self) -> pd.Index:
        return pd.Index(self["items"]["item_id"])

    @property
    def on_sale(self) -> pd.Index:
        """The items that may be offered: all of them, unless some are marked as not available."""
        return self.item_ids[self["items"].get("available", slice(None))]

    def scale(self, column: str) -> Scale:
        """The scale of the interactions' "rating", or of the requests' "grade"."""
        usual = STARS if column == "rating" else evident_scale(self["requests"][column])
        if scale := self.scales.get(column, usual):
            return scale
        raise StyleRecError(f"Give {self.name} its grades' scale: scales={{'grade': (1, 5)}}, say.")

    def column(self, name: str) -> pd.Series:
        """A text column of the items by id; empty strings if the shop does not have it."""
        items = self["items"].set_index("item_id")
        return items[name] if name in items else pd.Series("", index=items.index)

    def titles(self) -> pd.Series:
        """What to call each item on a page: its title, or else its id."""
        titles = self.column("title")
        return titles.where(titles != "", titles.index.to_series())

    def texts(self) -> pd.Series:
        """All the words that describe each item: its title, then its text."""
        return (self.column("title") + " " + self.column("text")).str.strip()

    def styles(self) -> pd.DataFrame:
        """Items by styles, with 1 where the item has the style. An unlabelled item is all 0."""
        named = self.column("styles").reset_index(drop=True).str.split("|").explode()
        codes, styles = pd.factorize((named := named[named != ""].dropna()).astype(str), sort=True)
        labels = np.zeros((len(self.item_ids), len(styles)), np.float32)
        labels[named.index, codes] = 1
        return pd.DataFrame(labels, self.item_ids, styles)

    def picture(self, item_id: str) -> Image.Image:
        """An item's picture in RGB, as a person sees it."""
        if (source := self.pictures.get(item_id)) is None:
            raise StyleRecError(f"There is no readable picture of item {item_id!r}.")
        if isinstance(source, np.ndarray):
            return Image.fromarray(source).convert("RGB")
        return open_picture(source)
