"""Splits text into the stems that word2vec and BM25 count."""

import re
from functools import lru_cache

from gensim.parsing.porter import PorterStemmer
from gensim.parsing.preprocessing import STOPWORDS

# General stop-word lists hold words that matter a great deal in a clothes shop.
MEANINGFUL = frozenset({"top", "bottom", "front", "back", "side", "full", "thick", "thin"})


def words(text: str) -> list[str]:
    """Lower-case words, without English stop words."""
    found = re.findall(r"[^\W_]+", text.casefold())
    return [word for word in found if word not in STOPWORDS or word in MEANINGFUL]


def stems(text: str) -> list[str]:
    """Those words cut to their stems: "Dresses" gives "dress"."""
    return [_stem(word) for word in words(text)]


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    return PorterStemmer().stem(word)
