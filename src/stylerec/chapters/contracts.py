"""What each kind of model promises, tried on a reader's class with small simulated data."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax

from stylerec.chapters.entries import Entry
from stylerec.chapters.own import OwnHead, OwnRecommender
from stylerec.chapters.whisper import OwnMatcher
from stylerec.data.boutique import simulate
from stylerec.data.timed import TimedClicks
from stylerec.errors import StyleRecError, check_name, every_error
from stylerec.evaluation.splits import split_users
from stylerec.personas.features import Features
from stylerec.whisper.pairs import split_requests

SMALL = {"n_items": 120, "n_users": 250}


@dataclass
class Trial:
    fit: Callable[[], Callable[[Any], np.ndarray]]  # a new model, as the function that asks it
    ask: Callable[[slice], Any]  # some of the usual cases
    odd: dict[str, Any]  # awkward cases, by what they are


def check_model(model: type, kind: str = "recommender", /, **arguments: Any) -> list[str]:
    """Return the promises that the class keeps, or raise an error that names all those it breaks."""
    check_name(kind, TRIALS, "kind of model")
    entry = Entry.of(model, **arguments)
    trial, everyone, some = TRIALS[kind](entry), slice(None), slice(9, 1, -7)
    answer = trial.fit()
    usual = answer(trial.ask(everyone))

    def same(found: np.ndarray, wanted: np.ndarray, advice: str) -> None:
        if not np.allclose(found, wanted, rtol=1e-4, atol=1e-4 * np.abs(usual).max()):
            raise StyleRecError(
                f"Its answers differ by up to {abs(found - wanted).max():.3g}. {advice}"
            )

    promises: dict[str, Callable[[], object]] = {
        "give the same answers when it is fitted again": lambda: same(
            trial.fit()(trial.ask(everyone)),
            usual,
            "Take a `seed`, and draw random numbers from it.",
        ),
        "answer for a case whatever else is in the batch": lambda: same(
            answer(trial.ask(some)), usual[some], "Work out means and scales in `fit`."
        ),
    }
    for name, cases in trial.odd.items():
        promises[f"answer for {name}"] = lambda cases=cases: answer(cases)  # type: ignore[misc]

    def keeps(promise: str) -> str:
        try:
            promises[promise]()
        except StyleRecError as error:
            raise StyleRecError(f"{entry.name} must {promise}. {error}") from error
        return promise

    return ["give finite answers of the right shape", *every_error(keeps, promises)]


def _recommender(entry: Entry) -> Trial:
    shop = simulate(**SMALL).shop
    table = shop["interactions"].query("item_id != @shop.item_ids[-1]")  # nobody has the last item
    clicks = TimedClicks.from_table(table, shop.item_ids)
    validation = split_users(clicks, 0.1, 0.1, hidden=0.2, seed=0).validation
    last, every = np.arange(len(clicks.items)) == len(clicks.items) - 1, np.ones(len(clicks.items))
    odd = {"a history of one item that nobody has": last, "a history of every item": every}
    return Trial(
        lambda: OwnRecommender(entry).fit(clicks, validation).score,
        lambda rows: clicks.matrix[np.arange(40)[rows]],
        {name: sparse.csr_array(np.float32([row])) for name, row in odd.items()},
    )


def _matcher(entry: Entry) -> Trial:
    split = split_requests(simulate(**SMALL).shop, seed=0)
    odd = {"an empty request": "", "a long request": "lace " * 3000, "unknown words": "赤いドレス"}
    return Trial(
        lambda: OwnMatcher(entry).fit(split.train, split.validation).score,
        lambda rows: split.test.asking(split.test.requests[:40][rows]),
        {name: split.test.asking([request]) for name, request in odd.items()},
    )


def _head(entry: Entry) -> Trial:
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=(240, width)).astype(np.float32) for width in (12, 6)]
    shares = softmax(layers[-1] @ rng.normal(size=(6, 5)), axis=1)
    votes = Features([layers], rng.multinomial(10, shares) / 10)  # so some targets are 0
    train, validation, test = map(votes.rows, np.split(np.arange(240), [160, 200]))
    return Trial(
        lambda: OwnHead(entry).fit(train, validation).predict,
        lambda rows: [np.ascontiguousarray(layer[rows]) for layer in test.layers],
        {"one blank picture": [0 * layer[:1] for layer in layers]},
    )


TRIALS = {"recommender": _recommender, "matcher": _matcher, "head": _head}
