"""Beyond the paper: a trimmed EASE that reads the items' words, and has a profile to show."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import batches
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.titled import TitledEASE
from stylerec.recommenders.top import as_ids
from stylerec.scr.content import average


@dataclass
class TrimmedEASE(TitledEASE):
    """With no words, threshold or discount, it is EASE. The `guesses` play no part in its scores."""

    threshold: float = 0.0  # every weight moves this far towards 0, and stops there
    discount: float = 0.0  # a score is divided by this power of its item's popularity
    guesses: pd.DataFrame | None = field(default=None, repr=False)  # items × styles

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        super()._fit(clicks, validation)
        trim(self.weights, self.threshold)

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return discounted(super()._score(histories), self.clicks.counts, self.discount)

    def profiles(self, users: Iterable[str]) -> pd.DataFrame:
        """Users × styles: the share of her items that are guessed to have each. A stranger has 0."""
        if self.guesses is None:
            raise StyleRecError(
                "This model was fitted on items with no styles, so has no profiles."
            )
        histories = self._fitted().of(as_ids(users))
        guesses = self.guesses.reindex(histories.items, fill_value=0)
        shares = average(histories.matrix, guesses.to_numpy())
        return pd.DataFrame(shares, histories.users, guesses.columns)


def trim(weights: np.ndarray, threshold: float) -> None:
    """Soft thresholding, in place."""
    for batch in batches(*weights.shape):
        weights[batch] -= weights[batch].clip(-threshold, threshold)


def discounted(scores: np.ndarray, counts: np.ndarray, power: float) -> np.ndarray:
    return scores * np.float32((np.maximum(counts, 1) / counts.mean()) ** -power)
