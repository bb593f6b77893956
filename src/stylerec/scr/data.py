"""The experiment that chapters 3 and 4 share: who is held out, and which labels may be seen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut, Split, assign_parts, fixed_parts, split_users
from stylerec.scr.auc import Exam
from stylerec.scr.content import item_vectors
from stylerec.words import stems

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

    def with_styles(self, name: str) -> "StyleData":
        """Itself, for a step that cannot do without styles."""
        if not self.styles:
            raise StyleRecError(
                f"{name} has no styles to inject. In items.csv, the items that pass the filter need "
                "a title or a text, and two or more styles in a styles column, like boho|edgy."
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

    A shop with fewer than two styles, or with no text to learn them from, gets none.
    """
    if not 0 < labelled_share < 1:
        raise StyleRecError(f"labelled_share must lie between 0 and 1, not {labelled_share}.")
    table = shop["interactions"]
    clicks = Clicks.from_table(table, shop.item_ids).filtered(max(2, min_items), min_users)
    labels = shop.styles().loc[clicks.items]
    texts = shop.texts()[clicks.items].tolist()
    labels = labels.loc[:, labels.any() & (labels.any().sum() > 1) & any(map(stems, texts))]
    fixed = fixed_parts(table, "user_id", clicks.users)
    users = split_users(clicks, validation=0.1, test=0.1, hidden=0.2, seed=seed, fixed=fixed)
    held_out = (1 - labelled_share) / 2
    fixed = fixed_parts(shop["items"], "item_id", clicks.items)
    item_parts = assign_parts(clicks.items, held_out, held_out, seed, fixed)
    return StyleData(users, texts, labels, item_parts)


def _names(style: str) -> list[str]:
    return [style, *GIVEAWAYS.get(style, "").split()]
