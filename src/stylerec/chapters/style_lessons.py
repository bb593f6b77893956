"""What the lessons of chapters 3 and 4 build on: a shop of bounded size, and a network's weights."""

from dataclasses import replace

import numpy as np
import torch
from gensim.parsing import preprocess_string
from torch import Tensor

from stylerec.chapters.styles import StyleData, split_styles
from stylerec.data import Clicks, load
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

MOST_ITEMS, MOST_USERS = 10_000, 20_000
FEWEST_ITEMS, FEWEST_USERS, FEWEST_STYLES = 100, 20, 3  # the users are those of validation


def styled(prepared: StyleData) -> tuple[StyleData, str]:
    """The shop, or a part of it, or else the boutique; and a note on how it differs."""
    shop, settings, note = prepared.shop, prepared.settings, ""
    if len(prepared.train.items) > MOST_ITEMS or len(prepared.train) > MOST_USERS:
        log = shop["interactions"]
        log = log[log["item_id"].isin(prepared.train.commonest(MOST_ITEMS).items)]
        users = log["user_id"].drop_duplicates()
        log = log[log["user_id"].isin(users.sample(min(len(users), MOST_USERS), random_state=0))]
        note = f"To stay quick, the lesson takes {len(log):,} of its rows."
        part = replace(shop, tables=shop.tables | {"interactions": log})
        prepared = split_styles(part, settings.but(min_items=0, min_users=0))
    if _teaches(prepared):
        return prepared, note
    usual = settings.but(min_items=0, min_users=0, labelled_share=0.2, word2vec="")
    note = f"It stands in for {shop.name}, which has too few users, items or styles for the lesson."
    return split_styles(load("boutique"), usual), note


def _teaches(prepared: StyleData) -> bool:
    taught = prepared.labels_of("train").any(axis=0) & prepared.labels_of("validation").any(axis=0)
    n_items, n_users = len(prepared.train.items), len(prepared.held_out("validation"))
    is_large = taught.sum() >= FEWEST_STYLES and n_items >= FEWEST_ITEMS and n_users >= FEWEST_USERS
    names = set(preprocess_string(" ".join(prepared.style_words)))
    return is_large and any(set(preprocess_string(text)) - names for text in prepared.texts)


def best_rated(lesson: StyleData, user: Clicks) -> np.ndarray:
    """The numbers of one user's items that have her highest rating; all of them if she gave none."""
    log, hers = lesson.shop["interactions"], user.items[user.matrix.indices]
    log = log[(log["user_id"] == user.users[0]) & log["item_id"].isin(hers)]
    if "rating" in log and log["rating"].notna().any():
        log = log[log["rating"] == log["rating"].max()]
    return user.items.get_indexer(log["item_id"].unique())


def vae_weights(model: SCR) -> dict[str, Tensor]:
    """As four dense layers would hold them, with the profile joined to each half's input."""
    vae = model.vae
    layers = {
        "from_clicks": (torch.cat([vae.from_clicks.weight, vae.encoder_style]).T, vae.bias),
        "to_latent": (vae.to_latent.weight, vae.to_latent.bias),
        "from_latent": (
            torch.cat([vae.from_latent.weight, vae.decoder_style.T], dim=1),
            vae.from_latent.bias,
        ),
        "to_items": (vae.to_items.weight, vae.to_items.bias),
    }
    return {
        f"{name}.{part}": values.detach().cpu()
        for name, pair in layers.items()
        for part, values in zip(("weight", "bias"), pair, strict=True)
    }


def encoder_weights(encoder: TextEncoder) -> dict[str, Tensor]:
    """Less the outputs for variances, which only a prior uses."""
    weights = {name: values.cpu() for name, values in encoder.network.state_dict().items()}
    return weights | {name: weights[name].chunk(2)[0] for name in ("5.weight", "5.bias")}
