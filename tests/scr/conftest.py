import pytest

from stylerec.chapters.styles import split_styles
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder


@pytest.fixture(scope="package")
def prepared(boutique, settings_of):
    return split_styles(
        boutique.shop, settings_of("3", min_items=10, min_users=5, labelled_share=0.3)
    )


@pytest.fixture(scope="package")
def inputs(prepared):
    return prepared.examples


@pytest.fixture(scope="package")
def model(prepared, inputs):
    vae = SCR(TextEncoder(steps=400).fit(*inputs), hidden=64, latent=16, epochs=10)
    return vae.fit(prepared.train, prepared.validation)
