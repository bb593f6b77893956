from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy.sparse import csr_array
from torch.distributions import Multinomial, Normal, kl_divergence

from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.recommenders.baselines import Popularity
from stylerec.scr import auc
from stylerec.scr.data import prepare_styles
from stylerec.scr.injection import measure, rerank
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.vae import ClickBatch, ClickVAE, gaussian_kl


@pytest.fixture(scope="module")
def study(boutique):
    return prepare_styles(boutique.shop, 10, 5, 0.3, seed=0)


@pytest.fixture(scope="module")
def model(study):
    inputs = (study.users.train.matrix, study.item_vectors("", 0), study.labels_of("train"))
    vae = SCR(TextEncoder(steps=400).fit(*inputs), hidden=64, latent=16, epochs=10)
    return vae.fit(study.users.train, study.users.validation)


def test_the_kl_term_matches_torch():
    mean, log_variance = torch.randn(2, 4, 3)
    expected = kl_divergence(Normal(mean, (log_variance / 2).exp()), Normal(0, 1)).sum(dim=1)
    assert torch.allclose(gaussian_kl(mean, log_variance), expected, atol=1e-5)


def test_the_sparse_network_is_the_papers_dense_one():
    torch.manual_seed(0)
    vae, style = ClickVAE(4, 2, 5, 3, 0, 0), torch.rand(1, 2)
    torch.nn.init.normal_(vae.from_style)
    clicks = torch.tensor([[1.0, 0, 1, 0]])
    batch = ClickBatch(csr_array(clicks.numpy()), "cpu")
    joined = torch.cat([clicks / clicks.norm(), style], 1) @ torch.cat(
        [vae.from_clicks.weight, vae.from_style]
    )
    mean, log_variance = vae.to_latent(joined.tanh()).chunk(2, dim=1)
    torch.manual_seed(1)
    logits = vae.decode(Normal(mean, (log_variance / 2).exp()).rsample(), style)
    likelihood = Multinomial(2, logits=logits).log_prob(clicks) - np.log(2)  # less the two orders
    expected = 0.17 * gaussian_kl(mean, log_variance) - likelihood
    torch.manual_seed(1)
    assert vae.loss(batch, style, 0.17).item() == pytest.approx(expected.item(), abs=1e-5)


def test_held_out_labels_never_reach_the_model(boutique, study):
    items = boutique.shop["items"].copy()
    held_out = items["item_id"].isin(study.labels.index[study.item_parts != "train"])
    items.loc[held_out, "styles"] = "boho"
    relabelled = replace(boutique.shop, tables=boutique.shop.tables | {"items": items})
    changed = prepare_styles(relabelled, 10, 5, 0.3, seed=0)
    assert np.array_equal(changed.labels_of("train"), study.labels_of("train"))
    assert not np.array_equal(changed.labels_of("test"), study.labels_of("test"))


def test_profiles_recover_the_planted_tastes(boutique, study, model):
    users = study.users.test.shown
    taste = boutique.user_taste.loc[users.users, study.styles].to_numpy()
    agreement = model.encoder.profiles(users.matrix).argmax(axis=1) == taste.argmax(axis=1)
    assert agreement.mean() > 0.4  # chance is 1 in 8


def test_auc_is_high_for_true_labels_and_a_half_for_shuffled_ones(study, model):
    judged = ([model.encoder.predict], study.users.train.matrix, model.encoder.vectors)
    labels = study.labels_of("test")
    shuffled = np.random.default_rng(0).permutation(labels)
    assert auc.auc_by_style(*judged, labels).mean() > 0.8
    assert auc.auc_by_style(*judged, shuffled).mean() == pytest.approx(0.5, abs=0.07)


def test_it_beats_popularity_and_keeps_its_best_epoch(study, model):
    def quality(model, users):
        return ndcg(rank_hidden(model.score, users), 20).mean()

    assert quality(model, study.users.test) > 1.2 * quality(
        Popularity().fit(study.users.train), study.users.test
    )
    assert quality(model, study.users.validation) == max(model.validation_ndcg)


def test_injection_changes_only_the_decoders_condition(study, model, monkeypatch):
    histories = study.users.test.shown.matrix
    assert np.array_equal(
        model.inject(histories, model.encoder.profiles(histories)), model.score(histories)
    )
    decoded, decode = [], model.vae.decode
    monkeypatch.setattr(
        model.vae, "decode", lambda *inputs: decoded.append(inputs) or decode(*inputs)
    )
    model.score(histories)
    model.inject(histories, np.eye(8)[2])
    (plain_code, _), (injected_code, told) = decoded
    assert torch.equal(plain_code, injected_code) and (told == torch.eye(8)[2]).all()
    with pytest.raises(StyleRecError, match="needs 8 numbers"):
        model.inject(histories, np.ones(3))


def test_steering_raises_true_presence(study, model):
    def presence(steer):
        return measure(
            steer, study.users.test, study.labels.to_numpy(), model.encoder
        ).presence.mean()

    plain = presence(partial(rerank, model, 0))
    assert presence(lambda histories, style: model.inject(histories, np.eye(8)[style])) > plain
    assert presence(partial(rerank, model, 5)) > 2 * plain
