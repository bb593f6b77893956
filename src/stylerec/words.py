"""Splits text, in any script, into the stems that word2vec and BM25 count."""

import unicodedata
from functools import lru_cache
from itertools import pairwise

import regex
from gensim.parsing.porter import PorterStemmer
from gensim.parsing.preprocessing import STOPWORDS

# General stop-word lists hold words that matter a great deal in a clothes shop.
MEANINGFUL = frozenset({"top", "bottom", "front", "back", "side", "full", "thick", "thin"})
# Vowel signs, as in Hindi, are marks and not letters. They belong to their word.
WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d]*")
# Chinese, Japanese, Thai and their neighbours put no spaces between words.
UNSPACED = regex.compile(r"([\p{Han}\p{Hiragana}\p{Katakana}ー\p{Line_Break=SA}]+)")
NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


def tokens(text: str) -> list[str]:
    """Lower-case words. A run with no spaces gives each character, and each pair of neighbours."""
    if text.isascii():
        return WORD.findall(text.lower())
    found = []
    for number, run in enumerate(UNSPACED.split(unicodedata.normalize("NFC", text.casefold()))):
        if number % 2 == 0:
            found += WORD.findall(run)
            continue
        characters = regex.findall(r"\X", run)
        found.append(characters[0])
        for before, character in pairwise(characters):
            found += [before + character, character]
    return found


def words(text: str) -> list[str]:
    """Those, without English stop words."""
    return [word for word in tokens(text) if word not in STOPWORDS or word in MEANINGFUL]


def stems(text: str) -> list[str]:
    """Those words cut to their stems: "Dresses" gives "dress"."""
    return [_stem(word) for word in words(text)]


def in_another_script(text: str) -> bool:
    """Whether a fifth or more of a text's letters are not Latin."""
    return not text.isascii() and 5 * len(NOT_LATIN.findall(text)) > sum(map(str.isalpha, text))


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    return PorterStemmer().stem(word)
