"""Turns what a customer tells the shop into a profile to inject. Silence leaves hers as it is."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import rankdata

from stylerec.data.clicks import Clicks, select_entries, shuffled_places
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError, check_name
from stylerec.scr.content import SAMPLE_SIZE
from stylerec.scr.profiles import TextEncoder


def one_hot(styles: Sequence[str], wanted: str) -> np.ndarray:
    check_name(wanted, styles, "style")
    return np.array([style == wanted for style in styles], dtype=np.float32)


def blend(own: np.ndarray, wanted: np.ndarray, share: float) -> np.ndarray:
    if not 0 <= share <= 1:
        raise StyleRecError(f"A blend's share must lie between 0 and 1, not {share}.")
    return (1 - share) * own + share * wanted


def from_quiz(own: np.ndarray, styles: Sequence[str], answers: Mapping[str, float]) -> np.ndarray:
    """An answer runs from 1, "not for me", to 5, "love it". A style with none keeps its value."""
    profile = own.copy()
    for style, answer in answers.items():
        if not 1 <= answer <= 5:
            raise StyleRecError(f"A quiz answer runs from 1 to 5, but {style} has {answer}.")
        profile[..., one_hot(styles, style) > 0] = (answer - 1) / 4
    return profile


def from_ratings(
    encoder: TextEncoder, users: Clicks, ratings: pd.DataFrame, highest: float = 5
) -> np.ndarray:
    """Read from the items in each history that she gave the `highest` rating of the scale."""
    top = ratings[ratings["rating"] >= highest]
    loved = Clicks.from_table(top, users.items).of(users.users).matrix.multiply(users.matrix)
    return _from_items(encoder, users, loved)


def from_recent(encoder: TextEncoder, users: TimedClicks) -> np.ndarray:
    """Read from each user's last five items."""
    latest = shuffled_places(users.matrix, rankdata(users.ages, "ordinal")) < SAMPLE_SIZE
    return _from_items(encoder, users, select_entries(users.matrix, latest))


def _from_items(encoder: TextEncoder, users: Clicks, chosen: sparse.csr_array) -> np.ndarray:
    has_any = np.diff(chosen.indptr) > 0
    return np.where(has_any[:, None], encoder.profiles(chosen), encoder.profiles(users.matrix))
