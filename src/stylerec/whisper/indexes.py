"""Scores for any requests from a catalogue that is prepared once, and a block at a time."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from stylerec.evaluation.ranking import batches

type Index = Callable[[list[str]], np.ndarray]  # from requests to a fixed catalogue's scores
TEXTS_AT_ONCE = 10_000
SCORES_AT_ONCE = 16_000_000


def dot_index(vectors: Callable[[list[str], int], np.ndarray], texts: list[str]) -> Index:
    """Dot products of `vectors(requests, 0)` with `vectors(texts, 1)`."""
    items = _by_blocks(lambda some: vectors(some, 1), texts, TEXTS_AT_ONCE)
    return lambda asked: vectors(asked, 0) @ items.T


def letter_index(texts: list[str]) -> Index:
    """The cosine of TF-IDF over runs of four letters, which also matches parts of words.

    No run crosses a space, so each distinct word is cut up just once.
    """
    words = CountVectorizer(analyzer=str.split, dtype=np.float32)
    runs = CountVectorizer(analyzer="char_wb", ngram_range=(4, 4), dtype=float)
    said = words.fit_transform([*texts, "blank"])  # it refuses to have no letters
    spelt = runs.fit_transform(words.get_feature_names_out())
    every_row = batches(said.shape[0], 0, TEXTS_AT_ONCE)
    n_texts = sum((said[rows] @ spelt).getnnz(axis=0) for rows in every_row)
    idf = 1 + np.log((1 + said.shape[0]) / (1 + n_texts))

    def tf_idf(counts: sparse.csr_matrix) -> sparse.csr_matrix:
        counts.data = (1 + np.log(counts.data)) * idf[counts.indices]
        return normalize(counts, copy=False)

    said = said[:-1]
    offered = [
        tf_idf(said[rows] @ spelt).T.tocsr() for rows in batches(said.shape[0], 0, TEXTS_AT_ONCE)
    ]

    def score(requests: list[str]) -> np.ndarray:
        asked = tf_idf(runs.transform(requests))
        return np.hstack([(asked @ some).toarray().astype(np.float32) for some in offered])

    return score


def few_at_once(index: Index, n_items: int) -> Index:
    """The same scores, from so few requests at a time that the working takes little memory."""
    return lambda asked: _by_blocks(index, asked, max(1, SCORES_AT_ONCE // n_items))


def _by_blocks(rows: Callable[[list[str]], np.ndarray], texts: list[str], step: int) -> np.ndarray:
    """`rows(texts)`, without the second copy that joining the blocks would make."""
    first = rows(texts[:step])
    if len(texts) <= step:
        return first
    found = np.empty((len(texts), first.shape[1]), first.dtype)
    found[:step] = first
    for block in batches(len(texts), 0, step)[1:]:
        found[block] = rows(texts[block])
    return found
