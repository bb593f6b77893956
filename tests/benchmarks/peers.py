"""Times the library beside its peers, and checks that their answers agree. See the speed page."""

import sys
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits
from transformers import AutoModel

from stylerec.book.runner.project import Project
from stylerec.chapters import Settings, scr
from stylerec.chapters import dpp as dpp_chapter
from stylerec.chapters.pictures import IMAGENET_DEFAULT, split_pictures
from stylerec.compute import fast_products, keep_freed_memory, wide_products
from stylerec.data import load
from stylerec.dpp import kernel
from stylerec.dpp.gradient import Batch, mean_gradient
from stylerec.dpp.models import LowRankDPP
from stylerec.personas.backbones import Pretrained
from stylerec.personas.features import Features
from stylerec.personas.head import Head, kl_loss
from stylerec.personas.pictures import as_inputs, augment, squares
from stylerec.recommenders.als import factorise
from stylerec.scr.model import SCR
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.pairs import split_requests
from stylerec.words import stems

RESULTS = Path(__file__).parents[2] / "book" / "results" / "speed.csv"


def defaults(number):
    return Settings(**Project.find().chapters([number])[0].values({}))


def race(runners, rounds=3):
    """Each runner's median seconds, and its last answer. They take turns."""
    seconds, answers = {name: [] for name in runners}, {}
    for _ in range(rounds):
        for name, runner in runners.items():
            started = time.perf_counter()
            answers[name] = runner()
            seconds[name].append(time.perf_counter() - started)
    return {name: np.median(times) for name, times in seconds.items()}, answers


def vae_epoch():
    import jax
    from cornac.data import Dataset
    from cornac.models.vaecf import vaecf
    from irspack.recommenders.multvae import MultVAETrainer

    clicks = scr.prepare(load("goodbooks"), defaults("3")).train
    matrix = sparse.csr_matrix(clicks.matrix)
    irspack = MultVAETrainer(matrix, 200, 600, 600, 0.5, 0, 0.2, 50, 500, 1e-3)
    irspack.run_epoch()  # compiles, which is not counted
    cornac = vaecf.VAE(200, [matrix.shape[1], 600], "tanh", "mult")
    ids = [dict(enumerate(range(size))) for size in matrix.shape]
    data = Dataset(*matrix.shape, *ids, (*matrix.nonzero(), matrix.data))

    def ours(bfloat16):
        with patch(
            "stylerec.scr.vae.fast_products", lambda d, on: fast_products(d, on and bfloat16)
        ):
            return SCR(hidden=600, latent=200, epochs=1).fit(clicks)

    runners = {"ours": partial(ours, True), "float32": partial(ours, False)}
    runners["irspack"] = lambda: (irspack.run_epoch(), jax.block_until_ready(irspack.params))
    runners["cornac"] = lambda: vaecf.learn(cornac, data, 1, 500, 1e-3, 0.2, False)
    seconds, answers = race(runners, rounds=5)

    # Given our weights, each peer's network must give our scores.
    model, some = answers["ours"], clicks.matrix[:50]
    vae, expected = model.vae, torch.tensor(model.score(some)).softmax(dim=1)
    layers = [(vae.from_clicks.weight.T, vae.bias)]
    layers += [(part.weight, part.bias) for part in (vae.to_latent, vae.from_latent, vae.to_items)]
    for theirs, (weight, bias) in zip(irspack.params.values(), layers, strict=True):
        theirs.update(w=weight.detach().numpy().T, b=bias.detach().numpy())
    assert_allclose(np.exp(irspack.get_score_cold_user(sparse.csr_matrix(some))), expected, 1e-3)
    parts = (cornac.encoder.fc0, cornac.enc_mu, cornac.decoder.fc0, cornac.decoder.fc1)
    for theirs, (weight, bias) in zip(parts, layers, strict=True):
        theirs.weight.data, theirs.bias.data = weight[: len(theirs.bias)], bias[: len(theirs.bias)]
    latent, _ = cornac.encode(torch.tensor(normalize(some).toarray()))
    assert_allclose(cornac.decode(latent).detach(), expected, 1e-3)

    faster, slower = sorted(["irspack", "cornac"], key=seconds.get)
    yield "vae-epoch", faster, seconds["ours"], seconds[faster]
    yield "vae-epoch-float32", faster, seconds["float32"], seconds[faster]
    yield "vae-epoch-slower-peer", slower, seconds["ours"], seconds[slower]


def ials_fit():
    from implicit.cpu.als import AlternatingLeastSquares

    clicks = scr.prepare(load("goodbooks"), defaults("3")).train
    matrix = sparse.csr_matrix(clicks.matrix.toarray())

    def with_implicit(factors):
        with threadpool_limits(1, "blas"):  # it runs its own threads
            als = AlternatingLeastSquares(factors, 30, 10, random_state=0)
            als.fit(matrix, show_progress=False)
        return als.item_factors

    for factors in (32, 512):
        runners = {"ours": partial(factorise, clicks.matrix, factors, 30, 10, 0)}
        seconds, answers = race(runners | {"implicit": partial(with_implicit, factors)})
        ours, theirs = (found[:500] @ found.T for found in answers.values())
        assert np.linalg.norm(ours - theirs) < 0.05 * np.linalg.norm(theirs)
        yield f"ials-{factors}", "implicit", seconds["ours"], seconds["implicit"]


def dpp():
    baskets = dpp_chapter.prepare(load("belgian-retail"), defaults("6"))
    model, matrix = LowRankDPP(rank=76, steps=100).fit(baskets.train), baskets.train.matrix
    traits = model.samples[0]
    batches = [matrix[start : start + 2000] for start in range(0, matrix.shape[0], 2000)]

    def by_autograd(traits, batch, look_up_once):
        traits, items = traits.detach().requires_grad_(), torch.tensor(batch.indices).long()
        sizes = np.diff(batch.indptr).tolist()
        each = (
            traits[items].split(sizes) if look_up_once else (traits[i] for i in items.split(sizes))
        )
        volumes = torch.stack([torch.logdet(vectors @ vectors.T) for vectors in each])
        (volumes.mean() - torch.logdet(kernel.normaliser(traits))).backward()
        return traits.grad

    def closed_form(traits, batch):
        return mean_gradient(traits, Batch(batch))

    def epoch(gradient, batches):
        optimiser = torch.optim.Adam([moved := traits.clone()], 1e-5, maximize=True, fused=True)
        for batch in batches:
            moved.grad = gradient(moved, batch)
            optimiser.step()

    plain, tuned = (partial(by_autograd, look_up_once=once) for once in (False, True))
    expected = tuned(traits.double(), batches[0])
    for gradient in (closed_form, plain):
        assert (gradient(traits, batches[0]) - expected).norm() < 1e-3 * expected.norm()
    runners = {"ours": partial(epoch, closed_form, batches)}
    runners |= {
        "plain": partial(epoch, plain, batches[:4]),
        "tuned": partial(epoch, tuned, batches),
    }
    seconds, _ = race(runners)
    yield "dpp-epoch", "autograd", seconds["ours"], seconds["plain"] * matrix.shape[0] / 8000
    yield "dpp-epoch-tuned-peer", "autograd, one look-up", seconds["ours"], seconds["tuned"]

    carts = baskets.test.shown.matrix[:1000]

    def one_at_a_time():
        lengths, found = traits.square().sum(dim=1), []
        for cart in np.split(carts.indices, carts.indptr[1:-1]):
            heights = lengths - (torch.linalg.qr(traits[cart].T).Q.T @ traits.T).square().sum(dim=0)
            heights[cart] = 0
            found.append(heights / heights.sum())
        return torch.stack(found)

    seconds, answers = race({"ours": partial(model.score, carts), "loop": one_at_a_time}, rounds=5)
    assert_allclose(answers["ours"], answers["loop"], rtol=1e-2, atol=1e-7)
    yield "dpp-complete", "one cart at a time", seconds["ours"], seconds["loop"]


def bm25_search():
    import bm25s
    from rank_bm25 import BM25Okapi

    test = split_requests(load("fashion-iq"), 0).test

    def rank_bm25():
        index = BM25Okapi(list(map(stems, test.texts)))
        return np.array([index.get_scores(stems(request)) for request in test.requests])

    def with_bm25s():
        index = bm25s.BM25(method="robertson")
        index.index(list(map(stems, test.texts)), show_progress=False)
        return np.array([index.get_scores(stems(request) or ["?"]) for request in test.requests])

    runners = {"ours": partial(bm25_scores, test.requests, test.texts)}
    seconds, answers = race(runners | {"rank-bm25": rank_bm25, "bm25s": with_bm25s})
    assert_allclose(answers["ours"], answers["rank-bm25"], rtol=1e-5, atol=1e-6)
    # bm25s leaves out the constant k1 + 1, and gives 0 to a word that is in most of the texts.
    counts = pd.Series([word for text in test.texts for word in set(stems(text))]).value_counts()
    common = set(counts.index[counts > len(test.texts) / 2])
    rows = [common.isdisjoint(stems(request)) for request in test.requests]
    assert sum(rows) > 100
    assert_allclose(answers["ours"][rows], 2.5 * answers["bm25s"][rows], rtol=1e-4, atol=1e-6)
    yield "bm25-search", "rank-bm25", seconds["ours"], seconds["rank-bm25"]
    yield "bm25-search-bm25s", "bm25s", seconds["ours"], seconds["bm25s"]


def persona_head():
    split = split_pictures(shop := load("fashion-mnist"), defaults("2"))
    train, held = (squares(map(shop.picture, p.ids), 64) for p in (split.train, split.validation))
    backbone, targets = Pretrained(IMAGENET_DEFAULT, 64, "cpu"), torch.tensor(split.train.targets)
    network = AutoModel.from_pretrained(IMAGENET_DEFAULT).eval().requires_grad_(False)

    def ours():
        views = [backbone.layers(augment(train, n) if n else train) for n in range(4)]
        validation = Features([backbone.layers(held)], split.validation.targets)
        Head(epochs=100).fit(Features(views, split.train.targets), validation)
        return validation.last

    @wide_products()
    def five_epochs():
        last = torch.nn.Sequential(torch.nn.Dropout(0.5), torch.nn.LazyLinear(targets.shape[1]))
        optimiser = torch.optim.Adam(last.parameters())
        for epoch in range(5):
            pictures = augment(train, epoch)
            for batch in torch.randperm(len(train)).split(64):
                features = network(as_inputs(pictures[batch.numpy()], "cpu")).pooler_output
                optimiser.zero_grad()
                kl_loss(last(features), targets[batch].float()).backward()
                optimiser.step()
            last(features := network(as_inputs(held, "cpu")).pooler_output)
        return features

    seconds, answers = race({"ours": ours, "loop": five_epochs})
    assert_allclose(answers["ours"], answers["loop"], atol=1e-3)
    yield "persona-head", "the post's loop", seconds["ours"], 20 * seconds["loop"]


if __name__ == "__main__":
    keep_freed_memory()  # as a chapter does; the peers get it too
    jobs = {job.__name__: job for job in (vae_epoch, ials_fit, dpp, bm25_search, persona_head)}
    rows = [row for name in sys.argv[1:] or jobs for row in jobs[name]()]
    table = pd.DataFrame(rows, columns=["job", "peer", "ours_s", "peer_s"])
    table["ratio"] = table["peer_s"] / table["ours_s"]
    print(table.to_string(index=False, float_format="{:.3g}".format))
    if not sys.argv[1:]:  # the published table comes from one whole run
        table.to_csv(RESULTS, index=False, float_format="%.3g")
