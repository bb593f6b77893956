"""Times the library beside its peers, and checks that their answers agree. See the speed page."""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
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
from stylerec.data.clicks import by_row
from stylerec.dpp import kernel
from stylerec.dpp.gradient import Batch, mean_gradient
from stylerec.dpp.models import LowRankDPP
from stylerec.personas.backbones import Pretrained
from stylerec.personas.features import Features
from stylerec.personas.head import Head, kl_loss
from stylerec.personas.pictures import as_inputs, augment, squares
from stylerec.recommenders.baselines import EASE
from stylerec.recommenders.factors import IALS
from stylerec.saving import load_model, save_model
from stylerec.scr.model import SCR
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.pairs import split_requests
from stylerec.words import stems

RESULTS = Path(__file__).parents[2] / "book" / "results" / "speed.csv"


def defaults(number):
    return Settings(**Project.find().chapters([number])[0].values({}))


def race(runners, rounds=3, warm=False):
    """Each runner's median seconds, and its last answer. They take turns.

    A short job is `warm`ed by two untimed rounds. Until then it is handed memory that the process
    has never touched, and on a virtual machine that can cost more than the job itself.
    """
    seconds, answers = {name: [] for name in runners}, {}
    for _ in range(rounds + 2 * warm):
        for name, runner in runners.items():
            started = time.perf_counter()
            answers[name] = runner()
            seconds[name].append(time.perf_counter() - started)
    return {name: np.median(times[-rounds:]) for name, times in seconds.items()}, answers


def against_fastest(job, seconds):
    peer = min(seconds.keys() - {"ours"}, key=seconds.get)
    return job, peer, seconds["ours"], seconds[peer]


@cache
def goodbooks():
    return scr.prepare(load("goodbooks"), defaults("3")).train


def vae_epoch():
    import jax
    from cornac.data import Dataset
    from cornac.models.vaecf import vaecf
    from irspack.recommenders.multvae import MultVAETrainer

    clicks = goodbooks()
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
    seconds, answers = race(runners)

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


def implicit_als(factors, rounds=15, steps=3):
    from implicit.cpu.als import AlternatingLeastSquares

    with threadpool_limits(1, "blas"):  # it runs its own threads
        als = AlternatingLeastSquares(factors, 30, 10, iterations=rounds, random_state=0)
        als.cg_steps = steps
        als.fit(narrow(goodbooks().matrix), show_progress=False)
    return als


def narrow(matrix):
    """As the peers want it: a sparse matrix with 32-bit indices."""
    parts = (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    return sparse.csr_matrix(parts, matrix.shape)


def ials_loss(item_factors):
    """On `goodbooks`, once every user has her best vector for these."""
    with patch("stylerec.recommenders.factors.factorise", return_value=np.array(item_factors)):
        model = IALS(item_factors.shape[1], 30, 10).fit(goodbooks())
    items, clicks = np.float64(item_factors), goodbooks().matrix
    users = np.float64(model.user_factors(clicks))
    scores = np.concatenate(
        [items[its] @ hers for hers, its in zip(users, by_row(clicks), strict=True)]
    )
    everywhere = np.sum((users.T @ users) * (items.T @ items))
    penalty = 30 * (np.square(users).sum() + np.square(items).sum())
    return everywhere + np.sum(10 * (1 - scores) ** 2 - scores**2) + penalty


def ials_fit():
    """The peers get only the rounds and steps that they need to reach our loss."""
    from irspack import IALSRecommender

    clicks = goodbooks()

    def with_irspack(factors, rounds, steps):  # with these settings, its loss is ours
        same = {"alpha0": 1, "reg": 30, "nu": 0, "loss_type": "ORIGINAL"}
        effort = {"train_epochs": rounds, "max_cg_steps": steps}
        model = IALSRecommender(9 * narrow(clicks.matrix), factors, **same, **effort)
        return model.learn().get_item_embedding()

    for factors, effort, timings in ((32, (12, 2), 5), (512, (9, 3), 1)):
        runners = {
            "ours": lambda n=factors: IALS(n, 30, 10).fit(clicks).item_factors,
            "implicit": lambda n=factors, effort=effort: implicit_als(n, *effort).item_factors,
            "irspack": partial(with_irspack, factors, *effort),
        }
        seconds, answers = race(runners, timings)
        assert_allclose([*map(ials_loss, answers.values())], ials_loss(answers["ours"]), rtol=1e-3)
        yield against_fastest(f"ials-{factors}", seconds)


def ease_fit():
    import cornac
    from irspack import DenseSLIMRecommender
    from lenskit.data import from_interactions_df
    from lenskit.knn.ease import EASEScorer

    clicks = goodbooks()
    matrix, (users, items) = narrow(clicks.matrix), clicks.matrix.nonzero()
    rows = pd.DataFrame({"user_id": users, "item_id": items})
    for_lenskit = from_interactions_df(rows, items=np.arange(matrix.shape[1]))
    ids = [dict(enumerate(range(size))) for size in matrix.shape]
    for_cornac = cornac.data.Dataset(*matrix.shape, *ids, (users, items, matrix.data))

    def with_lenskit():
        (scorer := EASEScorer(regularization=100)).train(for_lenskit)
        return scorer.weights

    runners = {
        "ours": lambda: EASE(100).fit(clicks).weights,
        "LensKit": with_lenskit,
        "irspack": lambda: DenseSLIMRecommender(matrix, 100).learn().W,
        "cornac": lambda: cornac.models.EASE(lamb=100, posB=False, verbose=False).fit(for_cornac).B,
    }
    seconds, answers = race(runners, rounds=1)
    for weights in answers.values():
        assert_allclose(weights[:500], answers["ours"][:500], atol=1e-4)
    yield against_fastest("ease-fit", seconds)


def recommend():
    """implicit stores each user's vector. We solve for it, look up the ids, and make a table."""
    clicks, als = goodbooks(), implicit_als(64)
    same = patch("stylerec.recommenders.factors.factorise", return_value=als.item_factors)
    with same, tempfile.TemporaryDirectory() as folder:
        save_model(IALS(64, 30, 10).fit(clicks), Path(folder) / "model")
        model = load_model(Path(folder) / "model")
    matrix, everyone = narrow(clicks.matrix), np.arange(len(clicks))
    runners = {"ours": lambda: model.recommend(clicks.users)}
    runners["implicit"] = lambda: als.recommend(everyone, matrix, 20)[0]
    seconds, answers = race(runners)
    ours = clicks.items.get_indexer(answers["ours"]["item_id"]).reshape(-1, 20)
    assert (ours[:, :, None] == answers["implicit"][:, None]).any(axis=2).mean() > 0.9
    yield against_fastest("recommend-all", seconds)

    runners = {"ours": lambda: [model.recommend(user) for user in clicks.users[:100]]}
    runners["implicit"] = lambda: [als.recommend(row, matrix[row], 20) for row in range(100)]
    seconds, _ = race(runners, warm=True)
    yield against_fastest("recommend-one", {name: all / 100 for name, all in seconds.items()})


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
    seconds, _ = race(runners, rounds=1)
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

    seconds, answers = race(
        {"ours": partial(model.score, carts), "loop": one_at_a_time}, 5, warm=True
    )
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
        index = bm25s.BM25(method="robertson", csc_backend="scipy")
        index.index(list(map(stems, test.texts)), show_progress=False)
        return np.array([index.get_scores(stems(request) or ["?"]) for request in test.requests])

    runners = {"ours": partial(bm25_scores, test.requests, test.texts)}
    seconds, answers = race(runners | {"bm25s": with_bm25s}, 9, warm=True)
    slow, plain = race({"rank-bm25": rank_bm25}, rounds=1)
    assert_allclose(answers["ours"], plain["rank-bm25"], rtol=1e-5, atol=1e-6)
    # bm25s leaves out the constant k1 + 1, and gives 0 to a word that is in most of the texts.
    counts = pd.Series([word for text in test.texts for word in set(stems(text))]).value_counts()
    common = set(counts.index[counts > len(test.texts) / 2])
    rows = [common.isdisjoint(stems(request)) for request in test.requests]
    assert sum(rows) > 100
    assert_allclose(answers["ours"][rows], 2.5 * answers["bm25s"][rows], rtol=1e-4, atol=1e-6)
    yield "bm25-search", "rank-bm25", seconds["ours"], slow["rank-bm25"]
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

    seconds, answers = race({"ours": ours, "loop": five_epochs}, rounds=1)
    assert_allclose(answers["ours"], answers["loop"], atol=1e-3)
    yield "persona-head", "the post's loop", seconds["ours"], 20 * seconds["loop"]


JOBS = (vae_epoch, ials_fit, ease_fit, recommend, dpp, bm25_search, persona_head)


def measure(job):
    keep_freed_memory()  # as a chapter does; the peers get it too
    return list(job())


def in_three_processes(job):
    """For each row, the process with the lowest ratio, and the highest ratio of the three."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        rows = [row for found in pool.map(measure, [job] * 3) for row in found]
    table = pd.DataFrame(rows, columns=["job", "peer", "ours_s", "peer_s"])
    table["ratio"] = table["peer_s"] / table["ours_s"]
    ratios = table.groupby("job", sort=False)["ratio"]
    return table.loc[ratios.idxmin()].set_index("job").assign(highest_ratio=ratios.max())


if __name__ == "__main__":
    jobs = {job.__name__: job for job in JOBS}
    for name in sys.argv[1:] or jobs:
        found, table = in_three_processes(jobs[name]), pd.read_csv(RESULTS, index_col="job")
        print(found.to_string(float_format="{:.3g}".format), flush=True)
        table = pd.concat([table.drop(found.index, errors="ignore"), found])
        table.sort_index().to_csv(RESULTS, float_format="%.3g")
