"""The checks of the exercises that use NumPy. Every expected value was worked out by hand."""

from math import log2, sqrt
from typing import Any

import numpy as np
import pandas as pd
from numpy import array
from scipy import sparse

from stylerec.book.exercises.case import Case
from stylerec.data import Clicks


def _knn(kind: Any, neighbours: int, shrinkage: float, matrix: Any, histories: Any) -> Any:
    model, (n_users, n_items) = kind(neighbours, shrinkage), np.shape(matrix)
    ids = (pd.RangeIndex(n_users).astype(str), pd.RangeIndex(n_items).astype(str))
    model.fit(Clicks(sparse.csr_array(array(matrix, np.float32)), *ids))
    return model.score(sparse.csr_array(array(histories, np.float32)))


def _chain(step: Any, mean: float, spread: float, size: float, friction: float) -> list[float]:
    position, velocity, rng = np.zeros(4000), np.zeros(4000), np.random.default_rng(0)
    for _ in range(400):
        gradient = (mean - position) / spread**2
        position, velocity = step(position, velocity, gradient, size, friction, rng)
    return [position.mean(), position.std()]


def _raise_by_profile(latent: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """lambda latent, profile: latent + 10 * profile"""
    return latent + 10 * profile


def _raise_by_square(latent: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """lambda latent, profile: latent + profile**2"""
    return latent + profile**2


def _add_profile(clicks: np.ndarray, profile: np.ndarray) -> np.ndarray:
    """lambda clicks, profile: clicks + profile"""
    return clicks + profile


LIST = ["a", "b", "c", "d"]
HARD = np.linspace(0, 1, 400)  # customers who differ a great deal
# This has a mean of 0.1, and a standard error of 0.01.
SWING = 0.1 + 0.2 * sqrt(2) * np.sin(np.arange(400) * np.pi / 20)
V = array([[1.0, 0], [0, 1], [1, 1]])
BOUGHT = [[1, 1, 1, 0], [1, 1, 0, 0], [1, 0, 0, 0], [1, 0, 0, 0]]  # by 4, 2, 1 and 0 customers
PARTS = {"encode": _add_profile, "decode": _raise_by_profile}
DIAL = {"strengths": array([0, 0.5, 1]), "presences": array([0.1, 0.2, 0.6])}

TWINS = array([[4, 3.4, 0, 0], [3.4, 3, 0, 0], [0, 0, 2, 0.5], [0, 0, 0.5, 1]])
CASES = {
    "ndcg_at_k": [
        Case("One hidden item, in third place.", dict(ranked=LIST, hidden={"c"}, k=4), 0.5),
        Case(
            "Two hidden items, of which one is not in the list. The ideal list has both.",
            dict(ranked=LIST, hidden={"a", "z"}, k=4),
            1 / (1 + 1 / log2(3)),
        ),
        Case("A hit beyond place k earns nothing.", dict(ranked=LIST, hidden={"c"}, k=2), 0),
        Case(
            "More hidden items than places. Even the ideal list can hold only k of them.",
            dict(ranked=LIST, hidden={"a", "b", "z"}, k=2),
            1,
        ),
    ],
    "paired_bootstrap": [
        Case(
            "a is 0.1 above b for every customer, so it is in every redraw too.",
            dict(a=HARD + 0.1, b=HARD),
            [0.1, 0.1],
        ),
        Case(
            "The gap varies round a mean of 0.1. Each draw takes 400 customers, with repeats, and "
            "the interval is the middle 95% of the draws' means.",
            dict(a=HARD + SWING, b=HARD),
            [0.0804, 0.1196],
            tolerance=0.0023,
        ),
    ],
    "als_user_step": [
        Case(
            "With alpha at 0, every item weighs 1, so W is the identity.",
            dict(V=V, counts=array([1.0, 0, 0]), penalty=1, alpha=0),
            [3 / 8, -1 / 8],
        ),
        Case(
            "One purchase, which weighs 1 + alpha on both sides of the equation.",
            dict(V=V, counts=array([1.0, 0, 0]), penalty=1, alpha=2),
            [9 / 14, -3 / 14],
        ),
        Case(
            "Buying an item thrice raises its weight. Its target is still 1.",
            dict(V=V, counts=array([3.0, 0, 0]), penalty=2, alpha=2),
            [28 / 39, -7 / 39],
        ),
    ],
    "ItemKNN": [
        Case(
            "With no shrinkage these are cosines. No item is its own neighbour, so hers score 0, "
            "with no masking. Nobody in `matrix` has bought the last.",
            dict(neighbours=3, shrinkage=0, matrix=BOUGHT, histories=[[1, 0, 0, 1]]),
            [[0, 2 / sqrt(8), 1 / 2, 0]],
            _knn,
        ),
        Case(
            "Shrinkage is added below the line, and a history's items add up.",
            dict(neighbours=3, shrinkage=2, matrix=BOUGHT, histories=[[1, 0, 1, 0]]),
            [[1 / 4, 2 / (sqrt(8) + 2) + 1 / (sqrt(2) + 2), 1 / 4, 0]],
            _knn,
        ),
        Case(
            "Each item in a history lends a score to its own nearest neighbour alone.",
            dict(neighbours=1, shrinkage=2, matrix=BOUGHT, histories=[[1, 0, 0, 0], [0, 0, 1, 0]]),
            [[0, 2 / (sqrt(8) + 2), 0, 0], [0, 1 / (sqrt(2) + 2), 0, 0]],
            _knn,
        ),
    ],
    "inject": [
        Case(
            "At a strength of 0, both halves get her own profile.",
            dict(**PARTS, clicks=V[:1], own=array([[0.5, 0.2]]), style=1, strength=0),
            [[6.5, 2.2]],
        ),
        Case(
            "At 1 the decoder gets the one-hot profile. The encoder still gets her own.",
            dict(**PARTS, clicks=V[:1], own=array([[0.5, 0.2]]), style=1, strength=1),
            [[1.5, 10.2]],
        ),
        Case(
            "Two users, a quarter of the way there.",
            dict(**PARTS, clicks=V[:2], own=array([[0.4, 0], [0, 0.8]]), style=0, strength=0.25),
            [[6.9, 0], [2.5, 7.8]],
        ),
        Case(
            "This decoder is not linear. Mix the two profiles, and not the two sets of scores.",
            dict(
                encode=_add_profile,
                decode=_raise_by_square,
                clicks=V[:1],
                own=array([[0.5, 0.2]]),
                style=1,
                strength=0.5,
            ),
            [[1.5625, 0.56]],
        ),
    ],
    "strength_for": [
        Case("The target lies between two measured points.", dict(**DIAL, target=0.3), 0.625),
        Case("Her plain list has enough already.", dict(**DIAL, target=0.05), 0),
        Case("No strength reaches the target.", dict(**DIAL, target=0.7), None),
        Case(
            "Presence falls again at the end. Take the first crossing.",
            dict(strengths=array([0, 1, 2, 3]), presences=array([0.1, 0.5, 0.2, 0.1]), target=0.3),
            0.5,
        ),
    ],
    "next_item_probs": [
        Case(
            "With an empty basket, the chances follow the squared lengths.",
            dict(V=V, basket=[]),
            [1 / 4, 1 / 4, 1 / 2],
        ),
        Case(
            "Only the part of a vector at right angles to the basket counts.",
            dict(V=array([[2.0, 0], [5, 1], [0, 2]]), basket=[0]),
            [0, 1 / 5, 4 / 5],
        ),
        Case(
            "The basket's two vectors are not at right angles to each other.",
            dict(V=array([[1.0, 0, 0], [1, 1, 0], [3, 2, 1], [0, 1, 3]]), basket=[0, 1]),
            [0, 0, 1 / 10, 9 / 10],
        ),
    ],
    "sghmc_step": [
        Case(
            "With no friction there is no noise. The position moves by the new velocity.",
            dict(
                position=array([1.0, 2]),
                velocity=array([0.5, 0]),
                gradient=array([10.0, -20]),
                size=0.01,
                friction=0,
                rng=np.random.Generator(np.random.PCG64(0)),
            ),
            [[1.6, 1.8], [0.6, -0.2]],
        ),
        Case(
            "4,000 chains take 400 steps on a Gaussian. Their mean and spread should be its own.",
            dict(mean=3, spread=2, size=0.05, friction=0.1),
            [3, 2],
            _chain,
            tolerance=0.15,
        ),
    ],
    "greedy_dpp": [
        Case(
            "No two items are alike, so the diagonal alone decides.",
            dict(L=np.diag([1.0, 3, 2]), allowed=np.ones(3, bool), k=2),
            [1, 2],
        ),
        Case(
            "Items 0 and 1 are near twins, so the second of them must wait.",
            dict(L=TWINS, allowed=np.ones(4, bool), k=3),
            [0, 2, 3],
        ),
        Case(
            "Item 0 is barred, so it does its twin no harm. Only two items are allowed.",
            dict(L=TWINS, allowed=array([0, 1, 0, 1], bool), k=3),
            [1, 3],
        ),
        Case(
            "Item 2 is half like item 0 and half like item 1, so it adds little to the pair.",
            dict(
                L=array([[9, 0, 3, 0], [0, 8, 3, 0], [3, 3, 2.5, 0], [0, 0, 0, 1]]),
                allowed=np.ones(4, bool),
                k=3,
            ),
            [0, 1, 3],
        ),
    ],
    "ab_interval": [
        Case(
            "Each customer visits once. Both variances are 2, so the margin is 1.96 × √2.",
            dict(
                customers=array([1, 2, 3, 4]),
                is_new_page=array([0, 0, 1, 1], bool),
                values=array([0.0, 2, 4, 6]),
            ),
            [1.2281, 6.7719],
            tolerance=1e-3,
        ),
        Case(
            "Customer 1 visits three times, and counts once. The arms differ in size.",
            dict(
                customers=array([1, 4, 1, 2, 5, 3, 1]),
                is_new_page=array([0, 1, 0, 0, 1, 0, 0], bool),
                values=array([0.0, 1, 0, 2, 5, 3, 3]),
            ),
            [-3.0801, 5.0801],
            tolerance=1e-3,
        ),
    ],
}
