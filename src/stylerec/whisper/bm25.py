"""The keyword baseline: Okapi BM25 over stemmed words."""

from functools import lru_cache

import numpy as np
from rank_bm25 import BM25Okapi

from stylerec.words import stems


def bm25_scores(requests: list[str], texts: list[str]) -> np.ndarray:
    """Requests × texts. A request's score is a sum over its words, so each word is scored once."""
    scores = np.zeros((len(requests), len(texts)))
    documents = [stems(text) for text in texts]
    if not any(documents):
        return scores
    index = BM25Okapi(documents)
    word_scores = lru_cache(maxsize=2048)(lambda word: index.get_scores([word]))
    for row, request in zip(scores, requests, strict=True):
        for word in stems(request):
            if word in index.idf:
                row += word_scores(word)
    return scores
