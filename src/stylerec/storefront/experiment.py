"""Simulated visits to the boutique, and what the shoppers do with a row. None of it is data."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, softmax
from scipy.stats import norm

from stylerec.data.boutique import Boutique
from stylerec.data.dresses import ask_for
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import listed, ndcg
from stylerec.storefront.pipeline import Visits
from stylerec.storefront.row import LENGTH

METRICS = ("HEARTS", "PICKS", "SESSION_TIME")


@dataclass(frozen=True)
class Shoppers:
    """What the shop is told about some visits, and the truth that it is not told."""

    visits: Visits
    liking: np.ndarray  # visits × items
    in_stock: np.ndarray
    colours: np.ndarray  # of the items
    asked_colour: np.ndarray  # visits × items: true where she asked for that item's colour
    in_mind: np.ndarray  # the dress that each request describes, or −1 if she typed none
    luck: np.ndarray  # 2 × visits × places: the dice, which every replay of a visit shares


def arrive(boutique: Boutique, customers: pd.Index, each: int, seed: int) -> Shoppers:
    """`each` visits by every customer, in random weeks.

    On half of them she is in her usual mood, and on the rest in any. She ticks it in the quiz. On
    half, she also has a dress in mind and asks for it: she then dislikes any other colour or length.
    """
    rng, mix, taste = np.random.default_rng(seed), boutique.item_mix, boutique.user_taste
    count = len(users := taste.index.get_indexer(customers).repeat(each))
    usual = rng.multinomial(1, taste.to_numpy()[users]).argmax(axis=1)
    moods = np.where(rng.random(count) < 0.5, usual, rng.integers(mix.shape[1], size=count))
    suits, asks = mix.to_numpy().T[moods], rng.random(count) < 0.5
    in_mind = np.where(asks, rng.multinomial(1, softmax(8 * suits, axis=1)).argmax(axis=1), -1)
    dresses, mixes = boutique.dresses, mix.to_numpy()
    requests = [ask_for(dresses[i], mixes[i], rng) if i >= 0 else "" for i in in_mind]
    colours, lengths = np.array([(dress.colour, dress.length) for dress in dresses]).T
    colour, length = (asks[:, None] & (its == its[in_mind, None]) for its in (colours, lengths))
    as_asked = 2 * colour + 1 * length - 2 * asks[:, None]  # from −2 for neither, to +1 for both
    keenness = np.random.default_rng(0).normal(0, 0.8, (len(taste), 1))  # hers on every visit
    liking = (0.5 * boutique.liking + keenness)[users] + 2 * suits + as_asked
    in_stock = boutique.stock.to_numpy()[rng.integers(len(boutique.stock), size=count)]
    visits = Visits(taste.index[users], np.eye(mix.shape[1])[moods], requests, in_stock)
    luck = rng.random((2, count, LENGTH))
    return Shoppers(visits, liking, in_stock, colours, colour, in_mind, luck)


def browse(shoppers: Shoppers, rows: np.ndarray) -> pd.DataFrame:
    """She looks along the row, hearts what she likes, and leaves with the first that she can pick.

    A repeated colour bores her, unless she asked for it.
    """
    visit, shown = np.arange(len(rows))[:, None], rows >= 0
    colours = shoppers.colours[rows]
    repeated = np.tril(colours[:, :, None] == colours[:, None, :], k=-1).any(axis=2)
    liking = shoppers.liking[visit, rows] - (repeated & ~shoppers.asked_colour[visit, rows])
    hearts = shown & (shoppers.luck[0] < expit(liking - 3.5))
    picks = shown & (shoppers.luck[1] < expit(liking - 4.5)) & shoppers.in_stock[visit, rows]
    looked = shown & (picks.cumsum(axis=1) - picks == 0)
    minutes = 0.5 * looked.sum(axis=1) + 2 * ~picks.any(axis=1)  # with no pick, she searches on
    found = ((hearts & looked).sum(axis=1), picks.any(axis=1), minutes)
    table = pd.DataFrame(dict(zip(METRICS, found, strict=True)), dtype=float)
    return table.set_axis(shoppers.visits.users.rename("customer"))


def row_ndcg(rows: np.ndarray, hidden: sparse.csr_array) -> np.ndarray:
    """Each row's NDCG against that visitor's hidden clicks."""
    visit, place = np.nonzero(rows >= 0)
    places = sparse.csr_array((place + 1.0, (visit, rows[visit, place])), shape=hidden.shape)
    return ndcg(listed(places, hidden), LENGTH)


def visits_needed(spread: float, smallest_gain: float) -> int:
    """Cases in each arm, for an 80% chance that such a gain gives a 95% interval above zero."""
    if smallest_gain <= 0:
        raise StyleRecError("No test can find a gain of 0. Make smallest_gain positive.")
    margin = norm.ppf(0.975) + norm.ppf(0.8)
    return math.ceil(2 * (margin * spread / smallest_gain) ** 2)
