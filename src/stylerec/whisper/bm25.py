"""The keyword baseline: Okapi BM25 over stemmed words, with the rank-bm25 library's constants."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

from stylerec.data.clicks import row_numbers
from stylerec.evaluation.ranking import batches
from stylerec.words import stems

K1, B, EPSILON = 1.5, 0.75, 0.25
LEAST_IDF = 1e-8  # Okapi gives 0 to a word in half the texts, which would hide its matches


def bm25_scores(requests: list[str], texts: list[str]) -> np.ndarray:
    """Requests × texts."""
    return bm25_index(texts)(requests)


def bm25_index(texts: list[str]) -> Callable[[list[str]], np.ndarray]:
    """Each word's points are worked out once. The function returned adds up each request's."""
    if not any(map(stems, texts)):
        return lambda requests: np.zeros((len(requests), len(texts)), np.float32)
    counter = CountVectorizer(analyzer=stems, dtype=np.float32)
    points = _points(sparse.csr_array(counter.fit_transform(texts).T))

    def score(requests: list[str]) -> np.ndarray:
        scores, counts = (
            np.empty((len(requests), len(texts)), np.float32),
            counter.transform(requests),
        )
        for batch in batches(*scores.shape):
            asked = counts[batch]
            used = np.flatnonzero(np.bincount(asked.indices))
            scores[batch] = asked[:, used] @ points[used].toarray()
        return scores

    return score


def _points(counts: sparse.csr_array) -> sparse.csr_array:
    """Words × texts: more for a rare word, and for a repeat, and less in a long text."""
    n_texts, lengths = np.diff(counts.indptr), counts.sum(axis=0)
    idf = np.log((counts.shape[1] - n_texts + 0.5) / (n_texts + 0.5))
    idf = np.maximum(np.where(idf < 0, EPSILON * idf.mean(), idf), LEAST_IDF)
    damping = K1 * (1 - B + B * lengths / lengths.mean())[counts.indices]
    counts.data *= idf[row_numbers(counts)] * (K1 + 1) / (counts.data + damping)
    return counts
