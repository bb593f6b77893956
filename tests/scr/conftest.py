import pytest

from stylerec.scr.data import prepare_styles
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder


@pytest.fixture(scope="package")
def study(boutique):
    return prepare_styles(boutique.shop, 10, 5, 0.3, seed=0)


@pytest.fixture(scope="package")
def inputs(study):
    return study.users.train.matrix, study.item_vectors("", 0), study.labels_of("train")


@pytest.fixture(scope="package")
def model(study, inputs):
    vae = SCR(TextEncoder(steps=400).fit(*inputs), hidden=64, latent=16, epochs=10)
    return vae.fit(study.users.train, study.users.validation)
