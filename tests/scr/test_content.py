import numpy as np
import pytest
from gensim.models import KeyedVectors
from scipy.sparse import csr_array

from stylerec.errors import StyleRecError
from stylerec.scr import content
from stylerec.scr.wordvectors import item_vectors
from stylerec.words import stems


def test_stems():
    assert stems("The Dresses' long-sleeved TOP, größe 8") == [
        "dress",
        "long",
        "sleev",
        "top",
        "grösse",
        "8",
    ]


def test_masked_words_leave_no_trace_and_no_words_give_zeros():
    texts = ["dragon fantasy", "dragon Fantasies", "dragon", "murder clue", "the", ""]
    vectors = item_vectors(texts, masked=["fantasy"])
    assert np.array_equal(vectors[0], vectors[2]) and np.array_equal(vectors[1], vectors[2])
    assert vectors[3].any() and not vectors[4:].any()
    with pytest.raises(StyleRecError, match="No item's title or text"):
        item_vectors(["", "the"])


@pytest.mark.parametrize("name", ["words.bin", "words.txt"])
def test_a_word2vec_file_is_looked_up_by_stem(tmp_path, name):
    words = KeyedVectors(2)
    words.add_vectors(["Dresses", "dress", "hat"], np.array([[1, 0], [9, 9], [0, 1]]))
    words.save_word2vec_format(tmp_path / name, binary=name.endswith("bin"))
    vectors = item_vectors(["dress", "hats", "unknown"], word2vec=tmp_path / name)
    assert vectors == pytest.approx(np.array([[1, -1], [-1, 1], [0, 0]]))


def test_samples_are_five_distinct_items_drawn_evenly():
    histories = csr_array(np.float32([[1] * 10 + [0] * 2, [0] * 10 + [1] * 2, [0] * 12]))
    draws = np.array([content.sample_items(histories, seed).toarray() for seed in range(1000)])
    assert (draws.sum(axis=2) == [5, 2, 0]).all() and (draws <= histories.toarray()).all()
    assert np.abs(draws[:, 0, :10].mean(axis=0) - 0.5).max() < 0.06


def test_one_item_in_five_is_enough_for_a_style_and_unlabelled_items_are_skipped():
    labels = np.float32([[1, 0, 0]] * 4 + [[0, 1, 0], [0, 0, 0]])
    histories = csr_array(np.float32([[1] * 6, [0] * 5 + [1]]))
    inputs, targets = content.propagate_labels(
        histories, np.float32([[1], [2], [3], [4], [5], [99]]), labels, 0
    )
    assert inputs.tolist() == [[3]] and targets == pytest.approx(np.array([[0.8, 0.2, 0]]))
    _, has_style = content.training_samples(histories, np.zeros((6, 1)), labels, 0)
    assert has_style.tolist() == [[1, 1, 0]] * 10
    _, strictly = content.training_samples(histories, np.zeros((6, 1)), labels, 0, strict=True)
    assert strictly.tolist() == [[1, 0, 0]] * 10
    crowd = csr_array(np.float32([[1] * 6] * 50 + [[0] * 4 + [1] * 2]))  # the last has one label
    assert not content.training_samples(crowd, np.zeros((6, 1)), labels, 0, strict=True)[1][
        :, 1
    ].any()
