"""A reader's file. No class inherits anything, and each is a book's model by another name."""

import numpy as np


class Sales:
    def __init__(self, sign=1):
        self.sign = sign

    def fit(self, clicks):
        self.sales = self.sign * clicks.matrix.sum(axis=0)

    def score(self, histories):
        return np.tile(self.sales, (histories.shape[0], 1))


class Answered:
    def fit(self, train):
        self.counts = dict(zip(train.items, train.right.sum(axis=0), strict=True))

    def score(self, pairs):
        assert pairs.right.nnz == 0, "it was shown the answers"
        return [[self.counts.get(item, 0) for item in pairs.items]] * len(pairs.requests)


class Mean:
    def fit(self, train):
        n_pictures, n_personas = train.targets.shape  # and one flat picture, to keep clear of 0
        self.shares = (train.targets.sum(axis=0) + 1 / n_personas) / (n_pictures + 1)

    def predict(self, layers):
        return np.tile(np.log(self.shares), (len(layers[-1]), 1))
