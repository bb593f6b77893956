"""EASE that reads the items' titles too."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from stylerec.data.clicks import Clicks
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.baselines import EASE, ease_weights
from stylerec.recommenders.carousels import attributes


@dataclass
class TitledEASE(EASE):
    """Each word is one more customer, who bought every item that has the word in its title."""

    word_weight: float = 1.0
    titles: dict[str, str] = field(default_factory=dict, repr=False)  # by the items' ids

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        if self.word_weight < 0:
            raise StyleRecError("A word cannot weigh less than 0.")
        titles, rows = [self.titles.get(item, "") for item in clicks.items], clicks.matrix
        if self.word_weight and any(map(attributes, titles)):
            words = TfidfVectorizer(analyzer=attributes, dtype=np.float32).fit_transform(titles)
            rows = sparse.vstack([rows, sparse.csr_array(self.word_weight * words.T)], "csr")
        self.weights = ease_weights(rows, self.penalty)
