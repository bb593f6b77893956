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
from stylerec.scr.content import item_vectors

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
    def style_words(self) -> list[str]:
        """The words that would give a label away if they stayed in the text."""
        return [
            word for style in self.styles for word in (style, *GIVEAWAYS.get(style, "").split())
        ]

    def item_vectors(self, word2vec: str, seed: int) -> np.ndarray:
        """The items' texts as vectors, with those words masked. `word2vec` is a file, or empty."""
        file = Path(word2vec).expanduser() if word2vec else None
        if file and not file.is_file():
            raise StyleRecError(f"The word2vec file {word2vec} does not exist.")
        return cached(item_vectors, self.texts, self.style_words, file, seed)

    def labels_of(self, part: str) -> np.ndarray:
        """Items × styles, with zeros for every item outside `part`. Models get `train` alone."""
        return np.ascontiguousarray(self.labels.to_numpy() * (self.item_parts == part)[:, None])


def prepare_styles(
    shop: Shop, min_items: int, min_users: int, labelled_share: float, seed: int
) -> StyleData:
    """Filter as the paper does, hold out a tenth of the users twice, and hide most labels."""
    if not 0 < labelled_share < 1:
        raise StyleRecError(f"labelled_share must lie between 0 and 1, not {labelled_share}.")
    table = shop["interactions"]
    clicks = Clicks.from_table(table, shop.item_ids).filtered(max(2, min_items), min_users)
    labels = shop.styles().loc[clicks.items]
    labels = labels.loc[:, labels.any()]
    if labels.shape[1] < 2:
        raise StyleRecError(
            f"SCR needs at least two styles, and the items of {shop.name} that pass the filter "
            f"have {labels.shape[1]}. Give items.csv a styles column, with values like boho|edgy."
        )
    fixed = fixed_parts(table, "user_id", clicks.users)
    users = split_users(clicks, validation=0.1, test=0.1, hidden=0.2, seed=seed, fixed=fixed)
    held_out = (1 - labelled_share) / 2
    fixed = fixed_parts(shop["items"], "item_id", clicks.items)
    item_parts = assign_parts(clicks.items, held_out, held_out, seed, fixed)
    return StyleData(users, shop.texts()[clicks.items].tolist(), labels, item_parts)
