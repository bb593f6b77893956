"""Simulated folders of any size. They are for measuring time and memory, and mean nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from stylerec.data import Shop
from stylerec.data.boutique import simulate
from stylerec.data.dresses import PERSONAS, ask_for, describe, design, draw

STYLES = np.array(list(PERSONAS))


def catalogue(n_items, rng):
    """Item i has style i % 8."""
    mixes = np.eye(8)[np.arange(n_items) % 8]
    dresses = [design(mix, rng) for mix in mixes]
    texts = [
        f"{describe(d, m, rng)} w{rng.integers(5000)}" for d, m in zip(dresses, mixes, strict=True)
    ]
    columns = {
        "title": [d.title for d in dresses],
        "text": texts,
        "styles": STYLES[mixes.argmax(1)],
    }
    return pd.DataFrame({"item_id": np.arange(n_items).astype(str), **columns}), dresses, mixes


def touches(n_people, n_items, n_rows, least, rng):
    """Pairs with a long tail on both sides. Half of a person's items are in her own style."""
    activity, appeal = rng.lognormal(0, 0.8, n_people), rng.lognormal(0, 1.2, n_items // 8) + 0.3
    extra = rng.multinomial(n_rows - least * n_people, activity / activity.sum())
    people = np.repeat(np.arange(n_people), least + extra)
    styles = np.where(rng.random(n_rows) < 0.5, people % 8, rng.integers(8, size=n_rows))
    items = 8 * rng.choice(len(appeal), n_rows, p=appeal / appeal.sum()) + styles
    items[rng.choice(n_rows, 40 * (n_items % 8))] = np.repeat(
        np.arange(8 * len(appeal), n_items), 40
    )
    return people.astype(str), items.astype(str)


def clicks(n_users, n_items, n_rows):
    rng = np.random.default_rng(0)
    users, items = touches(n_users, n_items, n_rows, 16, rng)
    times = pd.to_datetime(rng.integers(365 * 86_400, size=n_rows), unit="s", origin="2024-01-01")
    table = pd.DataFrame({"user_id": users, "item_id": items, "timestamp": times})
    return Shop("clicks", {"items": catalogue(n_items, rng)[0], "interactions": table})


def baskets(n_baskets, n_items, n_rows):
    rng = np.random.default_rng(0)
    names, items = touches(n_baskets, n_items, n_rows, 1, rng)
    table = pd.DataFrame({"basket_id": names, "item_id": items})
    tables = {"baskets": table, "carts": table.head(n_rows // 100)}
    return Shop("baskets", {"items": catalogue(n_items, rng)[0], **tables})


def pictures(n_items):
    rng = np.random.default_rng(0)
    items, dresses, mixes = catalogue(n_items, rng)
    votes = pd.DataFrame(rng.multinomial(20, 0.6 * mixes + 0.05), items["item_id"], STYLES)
    shop = Shop("pictures", {"items": items, "votes": votes.reset_index()})
    return replace(shop, pictures=dict(zip(items["item_id"], map(draw, dresses), strict=True)))


def requests(n_items, n_open=1000):
    rng = np.random.default_rng(0)
    items, dresses, mixes = catalogue(n_items, rng)
    rare_words = items["text"].str.split().str[-1]
    asks = [f"{ask_for(d, m, rng)} {w}" for d, m, w in zip(dresses, mixes, rare_words, strict=True)]
    table = pd.DataFrame(
        {"request": asks, "item_id": items["item_id"].mask(items.index < n_open, "")}
    )
    return Shop("requests", {"items": items, "requests": table})


def boutique(n_users, n_items):
    return simulate(n_items=n_items, n_users=n_users).shop
