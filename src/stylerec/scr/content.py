"""Algorithms 1 and 2 of the paper: from words to item vectors, and from items to user vectors."""

import io
from collections.abc import Iterable
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
from gensim.models import KeyedVectors, Word2Vec
from scipy import sparse

from stylerec.data.clicks import row_numbers, select_entries, shuffled_places
from stylerec.errors import StyleRecError
from stylerec.words import stems

SAMPLE_SIZE = 5  # the paper's k


def item_vectors(
    texts: list[str], masked: Iterable[str] = (), word2vec: Path | None = None, seed: int = 0
) -> np.ndarray:
    """The mean word vector of each text, standardised. A text with no known word gets zeros.

    Words in `masked` are removed first. The word vectors are trained on the texts themselves,
    unless `word2vec` names a file in the word2vec format (binary if its name holds `.bin`).
    """
    banned = set(stems(" ".join(masked)))
    documents = [[word for word in stems(text) if word not in banned] for text in texts]
    words = _train_words(documents, seed) if word2vec is None else _read_words(word2vec)
    vectors = np.zeros((len(texts), words.vector_size), dtype=np.float32)
    for row, document in enumerate(documents):
        if found := [word for word in document if word in words]:
            vectors[row] = words[found].mean(axis=0)
    if not (known := vectors.any(axis=1)).any():
        raise StyleRecError("No item's title or text holds a word that the word vectors know.")
    vectors[known] -= vectors[known].mean(axis=0)
    return vectors / (vectors[known].std(axis=0) + 1e-8)


def sample_items(histories: sparse.csr_array, seed: int, k: int = SAMPLE_SIZE) -> sparse.csr_array:
    """Up to k random items of each row. A row's draw depends on that row and the seed alone."""
    codes = np.random.default_rng(seed).integers(2**64, size=histories.shape[1], dtype=np.uint64)
    codes, rows = codes[histories.indices], row_numbers(histories)
    row_codes = np.zeros(histories.shape[0], dtype=np.uint64)
    np.add.at(row_codes, rows, codes)
    keys = codes * (row_codes[rows] | 1)  # wraps round, which mixes the item's code with the row's
    return select_entries(histories, shuffled_places(histories, keys) < k)


def average(chosen: sparse.csr_array, values: np.ndarray) -> np.ndarray:
    """The mean of each row's chosen items' values; zeros for an empty row."""
    sizes = np.maximum(np.diff(chosen.indptr), 1).astype(np.float32)
    return (chosen @ values) / sizes[:, None]


def labelled_samples(
    histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """A made-up user for each real one: the mean of a few labelled items, and their styles."""
    is_labelled = labels.sum(axis=1) > 0
    labelled = select_entries(histories, is_labelled[histories.indices])
    chosen = sample_items(labelled[np.diff(labelled.indptr) > 0], seed)
    has_style = (chosen @ labels) >= 1  # at least one of the items has the style
    return average(chosen, vectors), has_style.astype(np.float32)


def training_samples(
    histories: sparse.csr_array, vectors: np.ndarray, labels: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Algorithm 2: ten rounds of `labelled_samples`, stacked."""
    if not (histories @ labels).any():
        raise StyleRecError("No training user has an item with a known style to learn from.")
    rounds = [labelled_samples(histories, vectors, labels, seed + n) for n in range(10)]
    return np.vstack([r[0] for r in rounds]), np.vstack([r[1] for r in rounds])


def _train_words(documents: list[list[str]], seed: int) -> KeyedVectors:
    if not any(documents):
        return KeyedVectors(1)
    # A second worker would make the vectors differ from run to run.
    settings = {"sg": 1, "vector_size": 100, "window": 10, "min_count": 1, "workers": 1}
    # gensim 4.4 prints a false alarm whenever a dot product happens to be exactly -1.
    with redirect_stderr(io.StringIO()):
        return Word2Vec(documents, seed=seed, epochs=10, **settings).wv


def _read_words(path: Path) -> KeyedVectors:
    """Pre-trained vectors by stem. Such files list common words first, and the first one counts."""
    whole = KeyedVectors.load_word2vec_format(path, binary=".bin" in path.suffixes, limit=500_000)
    first: dict[str, str] = {}
    for word in whole.index_to_key:
        if len(found := stems(word)) == 1:
            first.setdefault(found[0], word)
    words = KeyedVectors(whole.vector_size)
    words.add_vectors(list(first), whole[list(first.values())])
    return words
