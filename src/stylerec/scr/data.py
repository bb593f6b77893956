"""The experiment that chapters 3 and 4 share: who is held out, and which labels may be seen."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import (
    MAX_HELD_OUT,
    HeldOut,
    Split,
    assign_parts,
    fixed_parts,
    split_users,
)
from stylerec.scr.auc import Exam
from stylerec.scr.wordvectors import item_vectors
from stylerec.words import stems

MIN_LABELS, FEW_LABELS = 12, 20  # labelled items: in all, and among those shown

# Other ways to give away a style's name. Those of a style are masked along with the name itself.
GIVEAWAYS = {
    "fantasy": "fantastical",
    "young-adult": "ya",
    "non-fiction": "nonfiction",
    "romance": "romantic",
    "science-fiction": "sci-fi scifi",
    "historical-fiction": "history",
}


@dataclass(frozen=True)
class StyleData:
    users: Split[Clicks, HeldOut]
    texts: list[str]
    labels: pd.DataFrame  # items × styles: the whole truth, for judging only
    item_parts: np.ndarray  # train, validation or test, for each item's labels
    about: str = ""

    @property
    def styles(self) -> list[str]:
        return list(self.labels.columns)

    @property
    def has_text(self) -> bool:
        return any(map(stems, self.texts))

    @property
    def style_words(self) -> list[str]:
        """The words that would give a label away if they stayed in the text."""
        return [word for style in self.styles for word in _names(style)]

    def with_styles(self, name: str) -> StyleData:
        """Itself, for a step that cannot do without styles."""
        if not self.styles:
            raise StyleRecError(
                f"{name} has no styles to inject. In items.csv, the items that pass the filter need "
                f"a title or a text. At least {MIN_LABELS} need a styles cell, like boho|edgy, "
                "with two or more styles among them."
            )
        return self

    def names_style(self) -> pd.DataFrame:
        """Items × styles: 1 where the item's text holds one of the style's own names."""
        texts = pd.Series([f" {' '.join(stems(text))} " for text in self.texts], self.labels.index)
        found = {
            style: sum(
                texts.str.contains(f" {' '.join(stems(n))} ", regex=False) for n in _names(style)
            )
            for style in self.styles
        }
        return pd.DataFrame(found, self.labels.index).clip(upper=1).astype("float32")

    def item_vectors(self, word2vec: str, seed: int, mask: bool = True) -> np.ndarray:
        """The items' texts as vectors, with those words masked. `word2vec` is a file, or empty."""
        file = Path(word2vec).expanduser() if word2vec else None
        if file and not file.is_file():
            raise StyleRecError(f"The word2vec file {word2vec} does not exist.")
        return cached(item_vectors, self.texts, self.style_words if mask else [], file, seed)

    def labels_of(self, part: str) -> np.ndarray:
        """Items × styles, with zeros for every item outside `part`. Models get `train` alone."""
        return np.ascontiguousarray(self.labels.to_numpy() * (self.item_parts == part)[:, None])

    def labels_for_choosing(self) -> np.ndarray:
        """A fair guess at all the labels' totals, in which validation items stand in for test."""
        n_validation, n_test = ((self.item_parts == p).sum() for p in ("validation", "test"))
        return self.labels_of("train") + (1 + n_test / n_validation) * self.labels_of("validation")

    def exam(self, part: str) -> Exam:
        """The `validation` or `test` users' shown clicks, with the labels of that part's items."""
        return Exam(getattr(self.users, part).shown.matrix, self.labels_of(part))


def prepare_styles(
    shop: Shop, min_items: int, min_users: int, labelled_share: float, seed: int
) -> StyleData:
    """Filter as the paper does, hold out a tenth of the users twice, and hide most labels.

    A limit of 0 is the paper's, lowered if that would lose half the clicks.
    A shop with fewer than two styles, or with no text to learn them from, gets none.
    """
    if not 0 < labelled_share < 1:
        raise StyleRecError(f"labelled_share must lie between 0 and 1, not {labelled_share}.")
    table = shop["interactions"]
    clicks, about = _filter(Clicks.from_table(table, shop.item_ids), min_items, min_users)
    labels, texts = known_styles(shop, clicks.items), shop.texts()[clicks.items].tolist()
    fixed, share = fixed_parts(table, "user_id", clicks.users), min(0.1, MAX_HELD_OUT / len(clicks))
    users = split_users(clicks, validation=share, test=share, hidden=0.2, seed=seed, fixed=fixed)
    held_out = (1 - labelled_share) / 2
    fixed = fixed_parts(shop["items"], "item_id", clicks.items)
    item_parts = assign_parts(clicks.items, held_out, held_out, seed, fixed)
    if fixed is None and labels.size:
        item_parts = _with_labels_in_each(item_parts, labels, held_out, seed)
    return StyleData(users, texts, labels, item_parts, about)


def known_styles(shop: Shop, items: pd.Index) -> pd.DataFrame:
    """Items × the styles that any of them has; no styles if they cannot be learnt from text."""
    labels = shop.styles().loc[items]
    enough = labels.any().sum() > 1 and labels.any(axis=1).sum() >= MIN_LABELS
    learnable = enough and any(map(stems, shop.texts()[items]))
    return labels.loc[:, labels.any() & learnable]


def _filter(clicks: Clicks, min_items: int, min_users: int) -> tuple[Clicks, str]:
    enough = clicks.filtered(min_items=2).matrix.nnz / 2
    for divisor in (1, 2, 3, 5, 10, 30):
        limits = (max(2, min_items or 15 // divisor), min_users or 30 // divisor)
        with suppress(StyleRecError):
            if clicks.filtered(*limits).matrix.nnz >= enough or (min_items and min_users):
                break
    about = (
        f"We keep the users with {limits[0]} items or more, and the items with {limits[1]} users."
    )
    return clicks.filtered(*limits), about


def _with_labels_in_each(
    parts: np.ndarray, labels: pd.DataFrame, held_out: float, seed: int
) -> np.ndarray:
    """Labels that are scarce already are dealt out by themselves, and half of them are shown."""
    labelled = labels.any(axis=1).to_numpy()
    if (labelled & (parts == "train")).sum() >= FEW_LABELS:
        return parts
    parts, share = parts.copy(), min(held_out, 0.25)
    parts[labelled] = assign_parts(labels.index[labelled], share, share, seed)
    return parts


def _names(style: str) -> list[str]:
    return [style, *GIVEAWAYS.get(style, "").split()]
