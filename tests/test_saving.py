"""Saved models. The contract suite saves every recommender too."""

import json
import lzma
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from transformers import BertConfig, BertModel

from stylerec.errors import StyleRecError
from stylerec.files import content_digest
from stylerec.personas import vgg
from stylerec.personas.backbones import InHouse, Pixels
from stylerec.personas.data import split_pictures
from stylerec.personas.features import look_at_split
from stylerec.personas.head import Head
from stylerec.personas.rivals import fit_ridge
from stylerec.personas.serving import PersonaModel, rate_every_picture
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.recommenders.serving import everyone
from stylerec.saving import kinds, load_model, save_model
from stylerec.whisper import serving
from stylerec.whisper.lite import Embedded
from stylerec.whisper.pairs import Pairs, split_requests
from stylerec.whisper.study import MODELS, Study


def answer(model):
    """Some numbers that depend on all that the model has learnt."""
    name, histories = type(model).__name__, sparse.csr_array(np.eye(12, dtype="float32")[:3])
    if name == "PersonaModel":
        pictures = np.random.default_rng(0).integers(256, size=(2, 2, 2, 3), dtype=np.uint8)
        return model.from_layers(model.backbone.layers(pictures))
    if name in ("InHouse", "Pretrained"):
        pictures = np.random.default_rng(0).integers(256, size=(2, 28, 28, 3), dtype=np.uint8)
        return model.layers(pictures)[-1][:, :16]
    if name == "Search":
        return model.find(["red hat"])["score"].to_numpy(float)
    if name == "ResidualTowers":
        pairs = Pairs(["red hat"], pd.Index(["a"]), ["blue sock"], [""], None)
        return model.score(pairs, Embedded(*np.eye(4, dtype="float32")[:2, None], None))
    if name == "WhisperLite":
        return model.score(np.eye(4), np.eye(4))
    return model.score(histories, "b") if name == "Restyler" else model.score(histories)


def test_models_stored_in_format_1_still_give_their_answers(root, tmp_path, monkeypatch):
    """Never write these files again. A new format gets a folder of its own, and a migration."""
    shutil.copytree(root / "tests" / "saved", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "format-1-networks")  # its models name the folders in it
    packed = Path("model.safetensors.xz")  # a whole VGG11, whose weights repeat
    packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    for folder in tmp_path.iterdir():
        for name, (model, expected) in load_model(folder).items():
            assert answer(model) == pytest.approx(expected, rel=1e-4, abs=1e-4), name
    text = "".join(file.read_text() for file in tmp_path.glob("*/model.json"))
    assert [name for name in kinds.HOMES if f'["{name}"' not in text] == []


@pytest.mark.parametrize("name", MODELS)
def test_a_search_is_the_same_after_saving(name, boutique, save_encoder, tmp_path):
    shop = boutique.shop
    study = Study.of(split_requests(shop, 0), save_encoder("bert"))
    search = serving.refit(shop, study, name, study.fit(name, epochs=1))
    save_model(search, tmp_path)
    asks = ["a long red dress", "=short"]
    pd.testing.assert_frame_equal(found := load_model(tmp_path).find(asks), search.find(asks))
    assert len(found) == 20 and found["item_id"].isin(shop.on_sale).all()
    assert set(search.find(asks, among=["d001"])["item_id"]) == {"d001"} and search.find([]).empty


@pytest.mark.parametrize("kind", ["ridge", "head", "in-house"])
def test_unrated_pictures_are_rated_and_the_saved_model_agrees(kind, boutique, tmp_path):
    ratings = boutique.shop["ratings"]
    shop = replace(boutique.shop, tables={"ratings": ratings[ratings["item_id"] < "d300"]})
    network = Pixels()
    if kind == "in-house":
        network = InHouse(vgg.small_vgg11(3).eval(), "cpu")
        shop = replace(shop, pictures=dict(list(shop.pictures.items())[280:320]))
    seen = look_at_split(network, shop, split_pictures(shop, 100, 40, 40, 10, 0))
    head = fit_ridge(seen)
    if kind == "head":
        head = Head(epochs=30).fit(seen.train.examples(), seen.validation.examples())
    model, rated = rate_every_picture(shop, PersonaModel(network, head, list(boutique.item_mix)))
    rated = rated.set_index("item_id")
    assert list(rated.index) == list(shop.pictures) and np.allclose(rated.sum(axis=1), 1)
    right = rated.idxmax(axis=1) == boutique.item_mix.loc[rated.index].idxmax(axis=1)
    assert kind == "in-house" or right["d300":].mean() > 0.35  # a blind guess gets an eighth

    save_model(model, tmp_path)
    shop.picture("d310").save(tmp_path / "new.png")
    again = load_model(tmp_path).predict([tmp_path / "new.png"])
    assert again.iloc[0].to_numpy() == pytest.approx(rated.loc["d310"].to_numpy(), abs=1e-3)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format_version": 1', '"format_version": 2', "Upgrade stylerec"),
        ('"Popularity"', '"Path"', "names 'Path'"),
        ('"model"', '"other"', "is damaged"),
        ("{", "", "is damaged"),
    ],
)
def test_a_changed_file_is_refused(boutique, tmp_path, old, new, message):
    save_model(Popularity().fit(everyone(boutique.shop)), tmp_path)
    file = tmp_path / "model.json"
    assert json.loads(file.read_text())["format_version"] == 1
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(StyleRecError, match=message):
        load_model(tmp_path)


def test_a_network_in_the_folder_is_never_overwritten(boutique, save_encoder):
    before = content_digest(folder := save_encoder("bert"))
    with pytest.raises(StyleRecError, match="would be lost"):
        save_model(Popularity().fit(everyone(boutique.shop)), folder)
    assert content_digest(folder) == before


def test_new_weights_in_an_encoders_folder_are_noticed(boutique, save_encoder, tmp_path):
    folder, shop = save_encoder("bert"), boutique.shop
    split = split_requests(shop, 0)
    study = Study.of(split, str(folder))
    before = study.fit("zero-shot").score(split.test)
    search = serving.refit(shop, study, "zero-shot", study.fit("zero-shot"))
    save_model(search, tmp_path)
    (folder / "README.md").write_text("A note changes nothing.")
    assert len(load_model(tmp_path).find(["red"])) == 10

    BertModel(BertConfig.from_pretrained(folder)).save_pretrained(folder)
    assert not np.allclose(Study.of(split, str(folder)).fit("zero-shot").score(split.test), before)
    for use in (lambda: load_model(tmp_path), lambda: search.find(["red"])):
        with pytest.raises(StyleRecError, match="has changed since"):
            use()


def test_files_of_two_models_do_not_mix_and_a_failed_save_loses_nothing(boutique, tmp_path):
    for model in (Popularity(), EASE()):
        save_model(model.fit(everyone(boutique.shop)), tmp_path / type(model).__name__)
    with pytest.raises(StyleRecError, match="cannot be saved"):
        save_model(boutique, tmp_path / "EASE")
    assert load_model(tmp_path / "EASE").penalty == 100
    shutil.copy(tmp_path / "Popularity" / "model.safetensors", tmp_path / "EASE")
    with pytest.raises(StyleRecError, match="another model"):
        load_model(tmp_path / "EASE")
    with pytest.raises(StyleRecError, match="no saved model"):
        load_model(tmp_path)
