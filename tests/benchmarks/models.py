"""Times each model's fit and predict from Python, on a small input and on one ten times as large."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import shops

from stylerec.chapters.lists import everyone
from stylerec.compute import keep_freed_memory
from stylerec.data import Clicks
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.personas.features import Features
from stylerec.personas.head import Head
from stylerec.personas.ridge import RidgeHead
from stylerec.recommenders.baselines import EASE, CoOccurrence, ItemCosine, Popularity
from stylerec.recommenders.carousels import Carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import FrozenEncoder
from stylerec.whisper.full import Whisper
from stylerec.whisper.lite import WhisperLite
from stylerec.whisper.pairs import Pairs, answered
from stylerec.whisper.residual import ResidualTowers

RESULTS = Path(__file__).parents[2] / "book" / "results" / "models.csv"
rng = np.random.default_rng(0)


def timed(step, *inputs):
    started = time.perf_counter()
    step(*inputs)
    return time.perf_counter() - started


def recommenders(models, clicks):
    for model in models:
        yield model, timed(model.fit, clicks), timed(model.recommend, clicks.users[:1000])


def of_clicks(times):
    clicks = everyone(shop := shops.clicks(2000 * times, 400 * times, 60_000 * times))
    labels, vectors = shop.styles().to_numpy(), rng.random((400 * times, 300), np.float32)
    encoder = TextEncoder()
    yield (
        encoder,
        timed(encoder.fit, clicks.matrix, vectors, labels),
        timed(encoder.profiles, clicks.matrix[:1000]),
    )
    models = [Popularity(), Carousels(labels), ItemCosine(), IALS(), EASE()]
    yield from recommenders(
        [*models, CollectiveSLIM(list(shop.texts())), SCR(encoder, epochs=2)], clicks
    )


def of_baskets(times):
    shop = shops.baskets(5000 * times, 200 * times, 20_000 * times)
    clicks = Clicks.from_table(shop["baskets"], shop.item_ids, by="basket_id")
    models = [CoOccurrence(), AssociationRules(), PoissonFactors()]
    models += [
        kind(steps=100) for kind in (LogisticFactors, LowRankDPP, NonsymmetricDPP, MixtureDPP)
    ]
    models.append(BayesianDPP(steps=100, burn_in=100, n_samples=10))
    yield from recommenders(models, clicks.rows(clicks.sizes <= 30))


def of_pictures(times):
    features, targets = (
        rng.random((300 * times, 4096), np.float32),
        rng.dirichlet([1] * 8, 300 * times),
    )
    new = rng.random((1000, 4096), np.float32)
    train, held = Features([[features]], targets), Features([[features[:100]]], targets[:100])
    for head in (Head(epochs=10), RidgeHead()):
        yield head, timed(head.fit, train, held), timed(head.predict, [new])


def of_requests(times):
    shop = shops.requests(300 * times, n_open=0)
    pairs = Pairs.from_rows(shop, answered(shop), True)
    asked = pairs.asking(pairs.requests[:250] * 4)
    frozen, texts = FrozenEncoder("made up"), pairs.requests + pairs.texts
    frozen.remember(texts, rng.random((len(texts), 384), np.float32))
    full = Whisper(encoder="sentence-transformers/all-MiniLM-L6-v2", epochs=1)
    for model in (WhisperLite(frozen, epochs=2), ResidualTowers(frozen=frozen, epochs=2), full):
        yield model, timed(model.fit, pairs), timed(model.score, asked)
    yield "BM25", np.nan, timed(bm25_scores, asked.requests, asked.texts)


if __name__ == "__main__":
    keep_freed_memory()
    found = {}
    for size, times in (("small", 1), ("large", 10)):
        for family in (of_clicks, of_baskets, of_pictures, of_requests):
            for model, fit, predict in family(times):
                row = found.setdefault(
                    model if isinstance(model, str) else type(model).__name__, {}
                )
                row |= {f"fit_{size}_s": fit, f"predict_{size}_s": predict}
    columns = ["fit_small_s", "fit_large_s", "predict_small_s", "predict_large_s"]
    table = pd.DataFrame(found).T[columns].rename_axis("model")
    print(table.to_string(float_format="{:.3g}".format))
    table.to_csv(RESULTS, float_format="%.3g")
