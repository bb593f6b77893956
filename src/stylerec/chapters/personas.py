"""Chapter 2: the post's last layer and ours, beside the predictions that they must beat."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from stylerec.chapters import Prepared, Settings, entries, pictures
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, hand_over
from stylerec.chapters.own import Contest, OwnHead
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of
from stylerec.data import Shop
from stylerec.evaluation.splits import Split
from stylerec.personas.backbones import Backbone, InHouse, Pixels
from stylerec.personas.features import Features
from stylerec.personas.head import Head
from stylerec.personas.metrics import best_temperature, kl, temperature_scaled, top_k
from stylerec.personas.ridge import RidgeHead
from stylerec.personas.rivals import mean_target
from stylerec.personas.serving import PersonaModel
from stylerec.personas.targets import majority

type Extracted = Split[Features, Features]
type Predictions = dict[str, list[np.ndarray]]  # log probabilities, by model and then by seed
type Tried = dict[str, tuple[Backbone, Any, Extracted]]  # a network, its fitted head, the features

TABLES = ("ratings", "votes", "pictures")
METRIC = "kl"
N_VIEWS = 4  # of a training picture: itself, and shifted copies


@dataclass
class Photos(Prepared):
    split: Split[pictures.Labelled, pictures.Labelled]
    personas: list[str]

    @cached_property
    def network(self) -> Backbone:
        return pictures.choose_backbone(self.shop, self.settings)

    @cached_property
    def features(self) -> Extracted:
        return self.extract(self.network, N_VIEWS)

    @cached_property
    def pixels(self) -> Extracted:
        return self.extract(Pixels())

    def extract(self, network: Backbone, n_views: int = 1) -> Extracted:
        train = pictures.extract(network, self.shop, self.split.train, n_views)
        held_out = (self.split.validation, self.split.test)
        return Split(train, *(pictures.extract(network, self.shop, part) for part in held_out))


def prepare(shop: Shop, settings: Settings) -> Photos:
    network = (pictures.pretrained_backbone(shop, settings) or InHouse).name
    names = ["pixels", f"{network}-kl", f"{network}-kl-best"]
    entries.require_export(settings, names)
    split = pictures.split_pictures(shop, settings)
    return Photos(shop, settings, split, list(pictures.all_targets(shop).columns))


def fit_heads(features: Extracted, settings: Settings, **changes: Any) -> list[Head]:
    """The post's recipe, once for each seed."""
    recipe = Head(**{"epochs": settings.epochs, "device": settings.device, **changes})
    heads = (replace(recipe, seed=seed) for seed in settings.seeds)
    return [cached(head.fit, features.train, features.validation) for head in heads]


def fit_ridge(features: Extracted) -> RidgeHead:
    return cached(RidgeHead().fit, features.train.unshifted(), features.validation.unshifted())


def both_heads(name: str, features: Extracted, settings: Settings) -> Predictions:
    test = features.test.layers
    recipe = [head.predict(test) for head in fit_heads(features, settings)]
    return {f"{name}-kl": recipe, f"{name}-kl-best": [fit_ridge(features).predict(test)]}


def majority_vote(name: str, features: Extracted, settings: Settings) -> Predictions:
    """The recipe on the leading persona alone; and the same, with temperature scaling."""
    train = replace(features.train, targets=majority(features.train.targets))
    held, hard, scaled = features.validation, [], []
    for head in fit_heads(replace(features, train=train), settings):
        temperature = best_temperature(held.targets, head.predict(held.layers))
        hard.append(head.predict(features.test.layers))
        scaled.append(temperature_scaled(hard[-1], temperature))
    return {f"{name}-hard": hard, f"{name}-hard-temperature": scaled}


def compare(prepared: Photos, results: Results) -> Predictions:
    network, features, settings = prepared.network, prepared.features, prepared.settings
    train, test = features.train, features.test
    found = {"prior": [mean_target(train.targets, len(test.targets))]}
    found["pixels"] = [fit_ridge(prepared.pixels).predict(prepared.pixels.test.layers)]
    if isinstance(network, InHouse):
        temperature = best_temperature(train.targets, network.own_logits(train.last))
        found["vgg11-temperature"] = [
            temperature_scaled(network.own_logits(test.last), temperature)
        ]
    found |= majority_vote(network.name, features, settings)
    found |= both_heads(network.name, features, settings)
    record(results, prepared.shop.name, test.targets, found)
    own: Predictions = {}

    def record_own(entry: entries.Entry, results: Results) -> None:
        heads = [OwnHead(entry, s).fit(train, features.validation) for s in entry.seeds(settings)]
        own[entry.name] = [head.predict(test.layers) for head in heads]
        record(results, prepared.shop.name, test.targets, {entry.name: own[entry.name]})

    def the_books() -> dict[str, float]:
        return on_validation(candidates(prepared))

    Contest(prepared, METRIC, cases(prepared, "test"), record_own, the_books).open(results)
    return found | own


def record(
    results: Results,
    dataset: str,
    targets: np.ndarray,
    models: Mapping[str, Sequence[np.ndarray]],
    setting: str = "",
) -> None:
    """Add `kl`, `top1` and `top2` for each model, from its predictions with each seed."""
    for model, runs in models.items():
        results.add(dataset, model, "kl", [kl(targets, run) for run in runs], setting)
        for k in (1, 2):
            hits = [top_k(targets, run, k) for run in runs]
            results.add(dataset, model, f"top{k}", hits, setting)


def candidates(prepared: Photos, own: Sequence[entries.Entry] = ()) -> Tried:
    """The models that a shop could take away, with the first seed."""
    network, features = prepared.network, prepared.features
    tried: Tried = {
        "pixels": (Pixels(), fit_ridge(prepared.pixels), prepared.pixels),
        f"{network.name}-kl": (network, fit_heads(features, prepared.settings)[0], features),
        f"{network.name}-kl-best": (network, fit_ridge(features), features),
    }
    for entry in own:
        head = OwnHead(entry, prepared.settings.seed).fit(features.train, features.validation)
        tried[entry.name] = (network, head, features)
    return tried


def on_validation(tried: Tried) -> dict[str, float]:
    """Minus each model's validation KL, so that higher is better."""
    return {
        name: -kl(its.validation.targets, head.predict(its.validation.layers)).mean()
        for name, (_, head, its) in tried.items()
    }


def validate(prepared: Photos) -> dict[str, float]:
    tried = candidates(prepared, entries.entries(prepared.settings))
    return {name: -float(score) for name, score in on_validation(tried).items()}


def cases(prepared: Photos, part: str) -> str:
    labelled = getattr(prepared.split, part)
    return digest_of(labelled.ids, prepared.personas, labelled.targets)


def export(prepared: Photos) -> Export:
    tried = candidates(prepared, entries.entries(prepared.settings))

    def refit(name: str) -> tuple[PersonaModel, pd.DataFrame]:
        return rate_every_picture(prepared.shop, PersonaModel(*tried[name][:2], prepared.personas))

    return hand_over(prepared, "personas.csv", tried, on_validation(tried).__getitem__, refit)


def rate_every_picture(shop: Shop, tried: PersonaModel) -> tuple[PersonaModel, pd.DataFrame]:
    """Fit the last layer again on every rated picture, with its settings as validation left them."""
    targets = pictures.all_targets(shop)
    rated = pictures.Labelled(targets.index, targets.to_numpy())
    n_views = 1 if isinstance(tried.head, RidgeHead) else N_VIEWS
    features = pictures.extract(tried.backbone, shop, rated, n_views)
    refit: Callable[[Features], Head | RidgeHead] = tried.head.refit
    model = replace(tried, head=cached(refit, features))
    others = [item for item in shop.pictures if item not in targets.index]
    known = pd.DataFrame(np.exp(model.head.predict(features.layers)), rated.ids, model.personas)
    shares = pd.concat([known, model.predict(map(shop.picture, others)).set_axis(others)])
    return model, shares.loc[list(shop.pictures)].rename_axis("item_id").reset_index()
