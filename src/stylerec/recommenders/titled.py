"""EASE that reads the items' words too, and may trim its weights."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.baselines import EASE
from stylerec.recommenders.carousels import attributes
from stylerec.recommenders.ease import Weights, ease_weights
from stylerec.recommenders.top import as_ids


@dataclass
class TitledEASE(EASE):
    """Each word is one more customer, who bought every item that has the word in its title.

    With no words, threshold or discount, it is EASE. The `guesses` play no part in its scores.
    """

    word_weight: float = 1.0
    titles: dict[str, str] = field(default_factory=dict, repr=False)  # by the items' ids
    threshold: float = 0.0  # every weight moves this far towards 0, and stops there
    discount: float = 0.0  # a score is divided by this power of its item's popularity
    guesses: pd.DataFrame | None = field(default=None, repr=False)  # items × styles

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        if min(self.word_weight, self.threshold) < 0:
            raise StyleRecError("A word cannot weigh less than 0, nor a threshold be below it.")
        titles, rows = [self.titles.get(item, "") for item in clicks.items], clicks.matrix
        if self.word_weight and any(map(attributes, titles)):
            words = TfidfVectorizer(analyzer=attributes, dtype=np.float32).fit_transform(titles)
            rows = sparse.vstack([rows, sparse.csr_array(self.word_weight * words.T)], "csr")
        self.weights = ease_weights(rows, self.penalty)
        trim(self.weights, self.threshold)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        scores = super()._score(histories)
        return discounted(scores, self.clicks.counts, self.discount) if self.discount else scores

    def profiles(self, users: Iterable[str]) -> pd.DataFrame:
        """Users × styles: the share of her items that are guessed to have each. A stranger has 0."""
        if self.guesses is None:
            raise StyleRecError(
                "This model was fitted on items with no styles, so has no profiles."
            )
        histories = self._fitted().of(as_ids(users))
        guesses = self.guesses.reindex(histories.items, fill_value=0)
        shares = histories.matrix @ guesses.to_numpy() / np.maximum(histories.sizes, 1)[:, None]
        return pd.DataFrame(shares, histories.users, guesses.columns)


def trim(weights: Weights, threshold: float) -> None:
    """Soft thresholding, in place."""
    values = weights if isinstance(weights, np.ndarray) else weights.data[:, None]
    for batch in batches(*values.shape):
        values[batch] -= values[batch].clip(-threshold, threshold)


def discounted(scores: np.ndarray, counts: np.ndarray, power: float) -> np.ndarray:
    return scores * np.float32((np.maximum(counts, 1) / counts.mean()) ** -power)
