"""Saved models. The contract suite saves every recommender too."""

import json
import lzma
import shutil
from copy import copy
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from transformers import BertConfig, BertModel

from stylerec.chapters import personas, whisper
from stylerec.chapters.lists import everyone
from stylerec.errors import StyleRecError
from stylerec.files import content_digest
from stylerec.personas import vgg
from stylerec.personas.backbones import InHouse, Pixels
from stylerec.personas.head import Head
from stylerec.personas.serving import PersonaModel
from stylerec.recommenders.baselines import EASE, Popularity
from stylerec.saving import kinds, load_model, save_model
from stylerec.whisper.pairs import Pairs


def answer(model):
    """Some numbers that depend on all that the model has learnt."""
    name, histories = type(model).__name__, sparse.csr_array(np.eye(12, dtype="float32")[:3])
    if name == "PersonaModel":
        pictures = np.random.default_rng(0).integers(256, size=(2, 2, 2, 3), dtype=np.uint8)
        return model.head.predict(model.backbone.layers(pictures))
    if name in ("InHouse", "Pretrained"):
        pictures = np.random.default_rng(0).integers(256, size=(2, 28, 28, 3), dtype=np.uint8)
        return model.layers(pictures)[-1][:, :16]
    if name == "Search":
        return model.find(["red hat"])["score"].to_numpy(float)
    if name == "Storefront":
        return model.recommend(["0", "1"], request="hat", style="a")["item_id"].to_numpy(float)
    if name == "ResidualTowers":
        vectors = dict(zip(["red hat", "blue sock"], np.eye(4, dtype="float32"), strict=False))
        model = copy(model)
        model.frozen = SimpleNamespace(vectors=lambda texts: vectors[texts[0]][None])
        return model.score(Pairs(["red hat"], pd.Index(["a"]), ["blue sock"], [""], None))
    if name == "ProjectedEncoder":
        return model.vectors(["red hat"])
    if name == "TunedEncoder":
        return model.vectors(["red hat"], side=0)
    if name == "WhisperLite":
        return model.outputs(np.eye(4), 0) @ model.outputs(np.eye(4), 1).T
    return model.score(histories, "b") if name == "Restyler" else model.score(histories)


def test_models_stored_in_each_format_still_give_their_answers(root, tmp_path, monkeypatch):
    """Never write these files again. A new format gets a folder of its own, and a migration."""
    shutil.copytree(root / "tests" / "saved", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path / "format-1-networks")  # its models name the folders in it
    packed = Path("model.safetensors.xz")  # a whole VGG11, whose weights repeat
    packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    for folder in list(tmp_path.iterdir()):
        save_model(stored := load_model(folder), again := tmp_path / f"{folder.name} again")
        for name, (model, expected) in [*stored.items(), *load_model(again).items()]:
            assert answer(model) == pytest.approx(expected, rel=1e-4, abs=1e-4), name
    text = "".join(file.read_text() for file in tmp_path.glob("* again/model.json"))
    assert [name for name in kinds.HOMES if f'["{name}"' not in text] == []


@pytest.mark.parametrize("kind", ["ridge", "head", "in-house"])
def test_unrated_pictures_are_rated_and_the_saved_model_agrees(
    kind, boutique, settings_of, tmp_path
):
    ratings = boutique.shop["ratings"]
    shop = replace(boutique.shop, tables={"ratings": ratings[ratings["item_id"] < "d300"]})
    network = Pixels()
    if kind == "in-house":
        network = InHouse(vgg.small_vgg11(3).eval(), "cpu")
        shop = replace(shop, pictures=dict(list(shop.pictures.items())[280:320]))
    settings = settings_of("2", n_train=100, n_validation=40, n_test=40)
    features = personas.prepare(shop, settings).extract(network)
    head = personas.fit_ridge(features)
    if kind == "head":
        head = Head(epochs=30).fit(features.train, features.validation)
    model, rated = personas.rate_every_picture(
        shop, PersonaModel(network, head, list(boutique.item_mix))
    )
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
        ('"format_version": 2', '"format_version": 3', "Upgrade stylerec"),
        ('"counts"', '"totals"', "Popularity lacks counts and has totals"),
        ('"disliked": null,', "", "lacks disliked"),
        ('"Popularity"', '"Path"', "names 'Path'"),
        ('"model"', '"other"', "is damaged"),
        ("{", "", "is damaged"),
    ],
)
def test_a_changed_file_is_refused(boutique, tmp_path, old, new, message):
    save_model(Popularity().fit(everyone(boutique.shop)), tmp_path)
    file = tmp_path / "model.json"
    assert json.loads(file.read_text())["format_version"] == 2
    file.write_text(file.read_text().replace(old, new, 1))
    with pytest.raises(StyleRecError, match=message):
        load_model(tmp_path)


def test_a_network_in_the_folder_is_never_overwritten(boutique, save_encoder):
    before = content_digest(folder := save_encoder("bert"))
    with pytest.raises(StyleRecError, match="would be lost"):
        save_model(Popularity().fit(everyone(boutique.shop)), folder)
    assert content_digest(folder) == before


def test_new_weights_in_an_encoders_folder_are_noticed(
    boutique, save_encoder, settings_of, tmp_path
):
    folder, shop = save_encoder("bert"), boutique.shop

    def scores():
        prepared = whisper.prepare(shop, settings_of("5", encoder=str(folder)))
        model = prepared.study.fit("zero-shot")
        return prepared.study.score(model, prepared.split.test), whisper.refit(
            prepared, "zero-shot", model
        )

    before, search = scores()
    save_model(search, tmp_path)
    (folder / "README.md").write_text("A note changes nothing.")
    assert len(load_model(tmp_path).find(["red"])) == 10

    BertModel(BertConfig.from_pretrained(folder)).save_pretrained(folder)
    assert not np.allclose(scores()[0], before)
    for use in (lambda: load_model(tmp_path), lambda: search.find(["red"])):
        with pytest.raises(StyleRecError, match="has changed since"):
            use()


def test_files_of_two_models_do_not_mix_and_a_failed_save_loses_nothing(boutique, tmp_path):
    for model in (Popularity(), EASE()):
        save_model(model.fit(everyone(boutique.shop)), tmp_path / type(model).__name__)
    with pytest.raises(StyleRecError, match="cannot be saved"):
        save_model(boutique, tmp_path / "EASE")
    with pytest.raises(StyleRecError, match="EASE lacks clicks"):
        save_model(EASE(), tmp_path / "EASE")
    assert load_model(tmp_path / "EASE").penalty == 100
    shutil.copy(tmp_path / "Popularity" / "model.safetensors", tmp_path / "EASE")
    with pytest.raises(StyleRecError, match="another model"):
        load_model(tmp_path / "EASE")
    with pytest.raises(StyleRecError, match="no saved model"):
        load_model(tmp_path)
