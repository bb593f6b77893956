"""The experiment that chapters 3 and 4 share: who is held out, and which labels may be seen."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Prepared, Settings
from stylerec.chapters.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import (
    MAX_HELD_OUT,
    HeldOut,
    assign_parts,
    fixed_parts,
    split_users,
)
from stylerec.scr.auc import StyleAUC
from stylerec.scr.steering import guess_styles
from stylerec.scr.wordvectors import item_vectors
from stylerec.words import stems, words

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


@dataclass
class StyleData(Prepared):
    train: Clicks
    validation: HeldOut | None  # a shop that is served whole holds nobody out
    test: HeldOut | None
    labels: pd.DataFrame  # items × styles: the whole truth, for judging only
    item_parts: np.ndarray  # train, validation or test, for each item's labels
    limits: tuple[int, int] = (0, 0)  # the filter's: items a user, and users an item
    mask_names: bool = True
    strict: bool = False  # the other reading of Algorithm 2

    @cached_property
    def texts(self) -> list[str]:
        return self.shop.texts()[self.train.items].tolist()

    @cached_property
    def masked_texts(self) -> dict[str, str]:
        """By item: its words, less those that name a style."""
        banned = set(stems(" ".join(self.style_words if self.mask_names else [])))
        kept = ([w for w in words(text) if banned.isdisjoint(stems(w))] for text in self.texts)
        return dict(zip(self.train.items, map(" ".join, kept), strict=True))

    @cached_property
    def vectors(self) -> np.ndarray:
        """The items' texts as vectors, less the words that name a style."""
        file = Path(self.settings.word2vec).expanduser() if self.settings.word2vec else None
        if file and not file.is_file():
            raise StyleRecError(f"The word2vec file {self.settings.word2vec} does not exist.")
        masked = self.style_words if self.mask_names else []
        return cached(item_vectors, self.texts, masked, file, self.settings.seed)

    @property
    def examples(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """What a predictor of styles learns from."""
        return self.train.matrix, self.vectors, self.labels_of("train")

    @cached_property
    def guesses(self) -> pd.DataFrame:
        """Items × styles: the labels that may be seen, and a chance for all the other items."""
        return pd.DataFrame(cached(guess_styles, *self.examples), self.train.items, self.styles)

    @property
    def styles(self) -> list[str]:
        return list(self.labels.columns)

    @cached_property
    def has_text(self) -> bool:
        return any(map(stems, self.texts))

    @property
    def style_words(self) -> list[str]:
        """The words that would give a label away if they stayed in the text."""
        return [word for style in self.styles for word in _names(style)]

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

    def labels_of(self, part: str) -> np.ndarray:
        """Items × styles, with zeros for every item outside `part`. Models get `train` alone."""
        return np.ascontiguousarray(self.labels.to_numpy() * (self.item_parts == part)[:, None])

    def labels_for_choosing(self) -> np.ndarray:
        """A fair guess at all the labels' totals, in which validation items stand in for test."""
        n_validation, n_test = ((self.item_parts == p).sum() for p in ("validation", "test"))
        return self.labels_of("train") + (1 + n_test / n_validation) * self.labels_of("validation")

    def held_out(self, part: str) -> HeldOut:
        return getattr(self, part)

    def style_auc(self, part: str) -> StyleAUC:
        """The `validation` or `test` users' shown clicks, with the labels of that part's items."""
        return StyleAUC(self.held_out(part).shown.matrix, self.labels_of(part), self.strict)


def split_styles(shop: Shop, settings: Settings) -> StyleData:
    """Filter as the paper does, hold out a tenth of the users twice, and hide most labels.

    A limit of 0 is the paper's, lowered if that would lose half the clicks.
    A shop with fewer than two styles, or with no text to learn them from, gets none.
    """
    table, seed = shop["interactions"], settings.seed
    clicks, limits = _filter(
        Clicks.from_table(table, shop.item_ids), settings.min_items, settings.min_users
    )
    labels = known_styles(shop, clicks.items)
    fixed, share = fixed_parts(table, "user_id", clicks.users), min(0.1, MAX_HELD_OUT / len(clicks))
    users = split_users(clicks, validation=share, test=share, hidden=0.2, seed=seed, fixed=fixed)
    held_out = (1 - settings.labelled_share) / 2
    fixed = fixed_parts(shop["items"], "item_id", clicks.items)
    item_parts = assign_parts(clicks.items, held_out, held_out, seed, fixed)
    if fixed is None and labels.size:
        item_parts = _with_labels_in_each(item_parts, labels, held_out, seed)
    return StyleData(
        shop, settings, users.train, users.validation, users.test, labels, item_parts, limits
    )


def unsplit(shop: Shop, settings: Settings, clicks: Clicks) -> StyleData:
    """For a model that will serve: it learns from all these clicks, and every label."""
    parts = np.full(len(clicks.items), "train")
    return StyleData(shop, settings, clicks, None, None, known_styles(shop, clicks.items), parts)


def known_styles(shop: Shop, items: pd.Index) -> pd.DataFrame:
    """Items × the styles that any of them has; no styles if they cannot be learnt from text."""
    labels = shop.styles().loc[items]
    enough = labels.any().sum() > 1 and labels.any(axis=1).sum() >= MIN_LABELS
    learnable = enough and any(map(stems, shop.texts()[items]))
    return labels.loc[:, labels.any() & learnable]


def _filter(clicks: Clicks, min_items: int, min_users: int) -> tuple[Clicks, tuple[int, int]]:
    enough = clicks.filtered(min_items=2).matrix.nnz / 2
    for divisor in (1, 2, 3, 5, 10, 30):
        limits = (max(2, min_items or 15 // divisor), min_users or 30 // divisor)
        with suppress(StyleRecError):
            kept = clicks.filtered(*limits)
            if kept.matrix.nnz >= enough or (min_items and min_users):
                return kept, limits
    return clicks.filtered(*limits), limits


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
