import weakref
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch

from stylerec.book.sentences import about_network
from stylerec.chapters.pictures import choose_backbone
from stylerec.errors import StyleRecError
from stylerec.personas import backbones
from stylerec.personas.backbones import InHouse
from stylerec.personas.features import Features
from stylerec.personas.head import Head
from stylerec.personas.pictures import as_inputs, augment
from stylerec.personas.vgg import small_vgg11

PICTURES = np.random.default_rng(0).integers(256, size=(8, 28, 28, 3), dtype=np.uint8)


def test_the_in_house_network_is_a_vgg11():
    layers = list(small_vgg11(10).modules())
    widths = [layer.out_channels for layer in layers if isinstance(layer, torch.nn.Conv2d)]
    widths += [layer.out_features for layer in layers if isinstance(layer, torch.nn.Linear)]
    assert widths == [64, 128, 256, 256, 512, 512, 512, 512, 4096, 4096, 10]


def test_frozen_layers_and_batch_statistics_do_not_move():
    backbone = InHouse(small_vgg11(2).eval().requires_grad_(False), "cpu")
    before, block = deepcopy(backbone.network.state_dict()), backbone.last_block()
    examples = Features([backbone.layers(PICTURES)], np.eye(2)[np.arange(8) % 2])
    head = Head(epochs=2, unfrozen=block).fit(examples, examples)
    assert all(
        torch.equal(before[name], now) for name, now in backbone.network.state_dict().items()
    )
    trained = head.network[0].state_dict()
    moved = {
        name for name, old in block.state_dict().items() if not torch.equal(old, trained[name])
    }
    assert moved and not any("running" in name for name in moved)


def test_batches_give_the_whole_and_none_is_kept(monkeypatch):
    monkeypatch.setattr(backbones, "PIXELS_AT_ONCE", 3 * 28**2)
    earlier = []

    def outputs(inputs):
        assert all(storage() is None for storage in earlier[:-1])
        layers = [inputs * 2, inputs.mean(dim=(2, 3))]
        earlier.append(weakref.ref(layers[-1].untyped_storage()))
        return layers

    doubled, means = backbones._in_batches(outputs, PICTURES, "cpu")
    whole = as_inputs(PICTURES, "cpu").numpy()
    assert len(earlier) == 3 and np.array_equal(doubled, 2 * whole.reshape(8, -1))
    assert means == pytest.approx(whole.mean(axis=(2, 3)), abs=1e-5)


def test_the_posts_own_network_loads_from_a_folder(tmp_path, boutique, settings_of):
    vgg11 = timm.create_model("vgg11").eval()
    timm.models.save_for_hf(vgg11, tmp_path / "vgg11.tv_in1k", safe_serialization=True)
    backbone = choose_backbone(
        boutique.shop, settings_of("2", backbone=str(tmp_path / "vgg11.tv_in1k"))
    )
    about = about_network(boutique.shop, backbone)
    pictures = np.pad(PICTURES[:2], [(0, 0), (2, 2), (2, 2), (0, 0)])
    with torch.no_grad():
        expected = vgg11.forward_head(vgg11.forward_features(as_inputs(pictures, "cpu")), True)
    assert backbone.layers(pictures)[-1] == pytest.approx(expected.numpy(), abs=1e-5)
    assert backbone.name == "vgg11" and str(tmp_path) not in about
    (tmp_path / "vgg11.tv_in1k" / "model.safetensors").unlink()  # half a gigabyte


def test_own_photos_get_an_imagenet_network_and_are_told_so(boutique, settings_of):
    own = replace(boutique.shop, pretraining=None)
    assert "timm/vgg16" in about_network(own, choose_backbone(own, settings_of("2")))
    with pytest.raises(StyleRecError, match="no pictures to pre-train on"):
        choose_backbone(own, settings_of("2", backbone="in-house"))


def test_augmentation_shifts_by_at_most_a_pixel():
    dots = np.zeros((50, 28, 28, 3), np.uint8)
    dots[:, 10, 10] = 1
    _, rows, columns = augment(dots, seed=0)[..., 0].nonzero()
    assert set(rows) == set(columns) == {9, 10, 11} and len(rows) == 50
