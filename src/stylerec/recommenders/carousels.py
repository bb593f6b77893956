"""The blog post's model, P(item | user) = Σ P(carousel | user) P(item | carousel)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from stylerec.data.clicks import Clicks
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.words import in_another_script, words

OTHERS = "(everything else)"


@dataclass
class Carousels(Recommender):
    """Both probabilities are counts with a Dirichlet prior, which adds a few imaginary clicks."""

    members: np.ndarray  # items × carousels, 1 where the item is in the carousel
    prior_clicks: float = 10.0
    learns = ("item_given_carousel", "typical_user")

    def _fit(self, clicks: Clicks, validation: HeldOut | None) -> None:
        counts = self.members * (clicks.counts[:, None] + 1)
        self.item_given_carousel = (counts / np.maximum(counts.sum(axis=0), 1)).T
        self.typical_user = counts.sum(axis=0) / counts.sum()

    def _score(self, histories: sparse.csr_array) -> np.ndarray:
        return self.score_counts(histories @ self.members)

    def score_counts(self, counts: np.ndarray) -> np.ndarray:
        """Scores from users × carousels: how many clicks each user has in each."""
        counts = counts + self.prior_clicks * self.typical_user
        carousel_given_user = counts / counts.sum(axis=1, keepdims=True)
        return carousel_given_user @ self.item_given_carousel


def attribute_carousels(titles: pd.Series, count: int) -> pd.DataFrame:
    """Items × carousels: one for each of the titles' commonest words, and one for the rest."""
    members = pd.DataFrame(index=titles.index)
    if titles.map(attributes).any():
        finder = CountVectorizer(analyzer=attributes, binary=True)
        found = finder.fit_transform(titles)
        common = np.argsort(-found.sum(axis=0).A1, kind="stable")[:count]
        names = finder.get_feature_names_out()[common]
        members = pd.DataFrame(found[:, common].toarray(), titles.index, names)
    return members.join((members.sum(axis=1) == 0).rename(OTHERS)).astype("float32")


def occasion_shares(rentals: pd.DataFrame, items: pd.Index) -> pd.DataFrame:
    """Items × occasions, as `members`: each item's rentals and one imaginary one, as shares."""
    counts = rentals.value_counts(["item_id", "occasion"]).unstack(fill_value=0).sort_index(axis=1)
    counts = counts.reindex(items, fill_value=0) + 1 / counts.shape[1]
    return counts.div(counts.sum(axis=1), axis=0)


def without_overlap(members: pd.DataFrame) -> pd.DataFrame:
    """Keep each item in only the smallest of its carousels."""
    smallest = (members / members.sum().clip(lower=1)).to_numpy().argmax(axis=1)
    return members * (smallest[:, None] == np.arange(members.shape[1]))


def attributes(title: str) -> list[str]:
    return [word for word in words(title) if _names_something(word)]


def _names_something(word: str) -> bool:
    """No digits, and three letters or more; or two, in a script such as Chinese."""
    return not any(map(str.isdigit, word)) and len(word) > 2 - in_another_script(word)
