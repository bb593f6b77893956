"""For chapters 2 and 7: the pictures that have a target, their split, and a network's features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from PIL import Image

from stylerec.chapters import Settings
from stylerec.chapters.cache import cached
from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import Split, assign_parts, fixed_parts
from stylerec.personas import vgg
from stylerec.personas.backbones import Backbone, InHouse, Pretrained
from stylerec.personas.features import Features
from stylerec.personas.pictures import augment, squares
from stylerec.personas.targets import draw_panel, rating_targets, shares, vote_counts

IMAGENET_DEFAULT = "timm/vgg16.tv_in1k"


@dataclass(frozen=True)
class Labelled:
    ids: pd.Index
    targets: np.ndarray  # items × personas
    votes: np.ndarray | None = None  # all the votes behind each item, where the shop has votes

    def __len__(self) -> int:
        return len(self.ids)


def has_personas(shop: Shop) -> bool:
    return bool(shop.pictures and shop.tables.keys() & {"ratings", "votes"})


def all_targets(shop: Shop) -> pd.DataFrame:
    """A distribution for each item that has both a picture and ratings or votes."""
    if "votes" in shop.tables:
        counts = vote_counts(shop["votes"])
        targets = counts.div(counts.sum(axis=1), axis=0)
    else:
        targets = rating_targets(shop["ratings"])
    targets = targets[targets.index.isin(shop.pictures)]
    if targets.empty or targets.shape[1] < 2:
        raise StyleRecError(
            f"{shop.name} needs items that have both an image in items.csv, and ratings or votes "
            "for two or more personas."
        )
    return targets


def split_pictures(shop: Shop, settings: Settings) -> Split[Labelled, Labelled]:
    """Split at the sizes asked for, or at 60, 15 and 25% of a shop that is too small for them.

    Where there are votes, train and validation get `n_raters` of each picture's, and test gets all.
    """
    targets, seed = all_targets(shop), settings.seed
    ids, has_votes = targets.index, "votes" in shop.tables
    fixed = fixed_parts(shop["votes" if has_votes else "ratings"], "item_id", ids)
    held_out = (min(settings.n_validation / len(ids), 0.15), min(settings.n_test / len(ids), 0.25))
    parts = assign_parts(ids, *held_out, seed, fixed)

    def labelled(chosen: pd.Index, thin: bool) -> Labelled:
        if not has_votes:
            return Labelled(chosen, targets.loc[chosen].to_numpy(), None)
        votes = vote_counts(shop["votes"]).loc[chosen].to_numpy()
        kept = draw_panel(votes, settings.n_raters, seed) if thin else votes
        return Labelled(chosen, shares(kept), votes)

    pool = ids[parts == "train"]
    train = pool[np.random.default_rng(seed).permutation(len(pool))[: settings.n_train]]
    return Split(
        labelled(train, thin=True),
        labelled(ids[parts == "validation"], thin=True),
        labelled(ids[parts == "test"], thin=False),
    )


def pretrained_backbone(shop: Shop, settings: Settings) -> Pretrained | None:
    """The network that the `backbone` parameter names, or None for one that we train in-house."""
    if settings.backbone == "in-house" and not shop.pretraining:
        raise StyleRecError(f"{shop.name} has no pictures to pre-train on. Use backbone auto.")
    if settings.backbone in ("auto", "in-house") and shop.pretraining:
        return None
    name = IMAGENET_DEFAULT if settings.backbone == "auto" else settings.backbone
    return Pretrained(name, settings.picture_size, settings.device)


def choose_backbone(shop: Shop, settings: Settings) -> Backbone:
    if network := pretrained_backbone(shop, settings):
        return network
    assert shop.pretraining
    pictures, labels = shop.pretraining()
    pictures = squares(map(Image.fromarray, pictures), vgg.PICTURE_SIZE)
    training = (settings.pretrain_epochs, settings.seed, settings.device)
    return InHouse(cached(vgg.pretrain, pictures, labels, *training), settings.device)


def extract(backbone: Backbone, shop: Shop, labelled: Labelled, n_views: int = 1) -> Features:
    """The features of each picture, and of `n_views` − 1 randomly shifted copies."""
    pictures = squares(map(shop.picture, labelled.ids), backbone.size)
    views = [augment(pictures, view) if view else pictures for view in range(n_views)]
    return Features([cached(backbone.layers, view) for view in views], labelled.targets)
