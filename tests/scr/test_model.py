from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.distributions import Normal, kl_divergence

from stylerec.compute import wide_products
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.baselines import Popularity
from stylerec.scr import priors
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.vae import ClickBatch, ClickVAE, NegativeLogLikelihood

SMALL = {"hidden": 64, "latent": 16, "epochs": 10}


def quality(model, users):
    return ndcg(rank_hidden(model.score, users), 20).mean()


@pytest.mark.parametrize(
    ("ours", "variance"),
    # Srivastava and Sutton's equation 6, for three parameters of 1.
    [(priors.gaussian_kl, 1), (priors.dirichlet_kl, (1 - 2 / 3) + 3 / 3**2)],
)
def test_the_kl_terms_match_torch(ours, variance):
    mean, log_variance = torch.randn(2, 4, 3)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, variance**0.5))
    assert torch.allclose(ours(mean, log_variance), expected.sum(dim=1), atol=1e-5)


def test_the_adversary_pulls_latents_to_the_prior():
    torch.manual_seed(0)
    adversary, shift = priors.Adversary(2), torch.tensor([3.0, -3.0], requires_grad=True)
    optimiser = torch.optim.Adam([shift, *adversary.parameters()], 0.02, betas=(0.5, 0.9))
    for _ in range(500):
        optimiser.zero_grad()
        adversary(shift + torch.randn(256, 2)).mean().backward()
        optimiser.step()
    assert shift.abs().max() < 0.5


def test_an_annealed_beta_rises_from_zero_over_half_the_epochs(prepared, monkeypatch):
    betas, loss = [], ClickVAE.negative_elbo
    monkeypatch.setattr(ClickVAE, "negative_elbo", lambda *a: betas.append(a[-1]) or loss(*a))
    SCR(hidden=4, latent=2, epochs=4, beta=0.2, anneal=True).fit(prepared.train)
    assert list(dict.fromkeys(betas)) == [0, 0.1, 0.2]


def test_a_plain_condition_is_dropped_out_and_learns_slowly(prepared, model):
    moved = {}
    for plain in (False, True):
        blank = SCR(model.text_encoder, plain_condition=plain, **SMALL | {"epochs": 1})
        start = replace(blank, learning_rate=1e-12, inner_rate=1e-12).fit(prepared.train).vae
        vae = blank.fit(prepared.train).vae.train()
        moved[plain] = (vae.decoder_style - start.decoder_style).abs().max()
        twice = vae.decode(torch.zeros(2, 16), torch.ones(2, 8))
        assert torch.equal(*twice) != plain
    assert moved[True] < moved[False] / 10


def test_it_beats_popularity_and_keeps_its_best_epoch(prepared, model):
    popularity = Popularity().fit(prepared.train)
    assert quality(model, prepared.test) > 1.2 * quality(popularity, prepared.test)
    assert quality(model, prepared.validation) == max(model.validation_ndcg)


@pytest.mark.parametrize("prior", ["dirichlet", "adversarial"])
def test_the_other_priors_learn_too(prepared, prior):
    fitted = SCR(prior=prior, **SMALL).fit(prepared.train, prepared.validation)
    popularity = Popularity().fit(prepared.train)
    assert quality(fitted, prepared.test) > quality(popularity, prepared.test)


def test_only_an_untrained_encoder_learns_from_the_clicks(prepared, inputs, model):
    clicks, vectors, _ = inputs
    for encoder, learns in [
        (model.text_encoder, False),
        (TextEncoder().untrained(vectors, 8), True),
    ]:
        before = encoder.profiles(clicks)
        fitted = SCR(encoder, **SMALL | {"epochs": 1}).fit(prepared.train)
        assert np.array_equal(encoder.profiles(clicks), before)  # the caller's copy never moves
        assert np.array_equal(fitted.text_encoder.profiles(clicks), before) != learns


def test_no_masked_click_reaches_an_input(prepared, model, monkeypatch):
    users, given = prepared.validation, []
    read, encode = TextEncoder.content, ClickBatch.__init__
    monkeypatch.setattr(TextEncoder, "content", lambda s, h, *a: given.append(h) or read(s, h, *a))
    monkeypatch.setattr(ClickBatch, "__init__", lambda s, h, d: given.append(h) or encode(s, h, d))
    SCR(model.text_encoder, **SMALL | {"epochs": 1}).fit(prepared.train, users)
    rows = {row.tobytes() for batch in given for row in batch.toarray()}
    allowed = (prepared.train.matrix, users.shown.matrix)
    assert rows == {row.tobytes() for matrix in allowed for row in matrix.toarray()}


def test_only_a_batch_is_ever_dense(prepared, model, monkeypatch):
    heights, decode = [], ClickVAE.decode
    monkeypatch.setattr("stylerec.evaluation.ranking.SCORES_AT_ONCE", 30 * len(prepared.texts))
    monkeypatch.setattr("stylerec.evaluation.ranking.FEWEST_CASES", 1)
    monkeypatch.setattr(csr_array, "toarray", None)
    monkeypatch.setattr(
        ClickVAE, "decode", lambda s, z, style: heights.append(len(z)) or decode(s, z, style)
    )
    fitted = SCR(model.text_encoder, **SMALL | {"epochs": 1})
    fitted.fit(prepared.train, prepared.validation).recommend(prepared.train.users)
    assert max(heights) == 30


def test_awkward_users_and_items_give_no_nan(prepared, inputs):
    clicks, vectors, labels = inputs
    wordless = vectors * (np.arange(len(vectors)) % 2)[:, None].astype("float32")
    fitted = SCR(TextEncoder(steps=20).fit(clicks, wordless, labels), **SMALL | {"epochs": 1})
    users = prepared.validation
    emptied = csr_array(users.shown.matrix * (np.arange(len(users)) != 0)[:, None])
    nothing_hidden = csr_array(users.hidden * (np.arange(len(users)) != 1)[:, None])
    emptied.eliminate_zeros(), nothing_hidden.eliminate_zeros()
    fitted.fit(prepared.train, HeldOut(replace(users.shown, matrix=emptied), nothing_hidden))
    assert np.isfinite(fitted.validation_ndcg).all()
    assert np.isfinite(fitted.inject(emptied, np.eye(8)[0])).all()


def test_injection_changes_only_the_decoders_condition(prepared, model, monkeypatch):
    model = deepcopy(model)  # undoing a patch would leave a bound method on the shared one
    histories = prepared.test.shown.matrix
    own = model.text_encoder.profiles(histories)
    assert np.allclose(model.inject(histories, own), model.score(histories), atol=1e-5)
    decoded, decode = [], model.vae.decode
    monkeypatch.setattr(model.vae, "decode", lambda *given: decoded.append(given) or decode(*given))
    model.score(histories)
    model.inject(histories, np.eye(8)[2])
    (plain_latent, _), (injected_latent, told) = decoded
    assert torch.equal(plain_latent, injected_latent) and (told == torch.eye(8)[2]).all()
    with pytest.raises(StyleRecError, match="needs 8 numbers"):
        model.inject(histories, np.ones(3))


def test_the_losss_own_gradient_is_autograds():
    clicks = ClickBatch(csr_array([[1.0, 0, 1, 1], [0, 1, 0, 0], [0, 0, 0, 0]]), "cpu")
    scores = torch.linspace(-3, 5, 12).reshape(3, 4).requires_grad_()
    plain = -scores.log_softmax(dim=1)[clicks.rows, clicks.items].sum()
    ours = NegativeLogLikelihood.apply(scores, clicks)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(*(torch.autograd.grad(loss / 7, scores) for loss in (ours, plain)))


def test_wide_products_keep_full_precision_and_leave_no_trace():
    a, before = torch.rand(300, 300), torch.backends.mkldnn.matmul.fp32_precision
    with wide_products():
        product = a @ a
    assert (product - a.double() @ a.double()).abs().max() < 1e-3  # bfloat16 would be out by 0.05
    assert torch.backends.mkldnn.matmul.fp32_precision == before
