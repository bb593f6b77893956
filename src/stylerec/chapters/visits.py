"""Chapter 7's lesson: the boutique as a shop would know it, and replays of its simulated visits."""

import re
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Prepared, Settings, lists, storefront
from stylerec.chapters.decisions import with_personas
from stylerec.chapters.jobs import JOBS
from stylerec.chapters.results import Results
from stylerec.data import Clicks
from stylerec.data.boutique import Boutique, simulate
from stylerec.data.dresses import COLOURS, LENGTHS, PATTERNS
from stylerec.evaluation.splits import hide
from stylerec.recommenders.baselines import Popularity
from stylerec.storefront.experiment import Shoppers, browse, row_ndcg
from stylerec.storefront.pipeline import Storefront, Visits
from stylerec.storefront.row import LENGTH

N_NEW = 40
# None of these is one of the simulated shoppers' openings, from which the matcher learns.
WORDINGS = (
    "{}",
    "long {} dress",
    "anything in {}, please",
    "my sister is getting married and I would love to wear {}",
    "A SHORT {} FROCK!",
)
UNSEEN = ("snow", "ash", "rose", "golden", "indigo", "crimson", "ebony", "copper", "olive", "azure")
ASKED = {  # each word that she may type, and the titles' word for it
    "the shop's colour word": {colour: colour for colour in COLOURS},
    "past shoppers' colour word": {word: colour for colour, (_, word) in COLOURS.items()},
    "a colour word never seen": dict(zip(UNSEEN, COLOURS, strict=True)),
    "a pattern or length": {word: word for word in (*PATTERNS, *LENGTHS)},
}


@dataclass
class Lesson(Prepared):
    truth: Boutique
    hidden: Clicks  # a fifth of each customer's clicks, for an offline test


def prepare(settings: Settings) -> Lesson:
    """Only some dresses are rated, none has a style, and the last few have just arrived."""
    shop = (truth := simulate()).shop
    old, items = shop.item_ids[:-N_NEW], shop["items"].drop(columns="styles")
    tables = {
        name: table[~table["item_id"].isin(shop.item_ids[-N_NEW:])]
        for name, table in shop.tables.items()
    }
    rated = old.to_series().sample(frac=settings.rated_share, random_state=settings.seed)
    tables["ratings"] = tables["ratings"][tables["ratings"]["item_id"].isin(rated)]
    past = hide(Clicks.from_table(log := tables["interactions"], shop.item_ids), 0.2, settings.seed)
    where = past.shown.users.get_indexer(log["user_id"]), shop.item_ids.get_indexer(log["item_id"])
    tables |= {"items": items, "interactions": log[past.hidden[where] == 0]}
    tables = {name: table.reset_index(drop=True) for name, table in tables.items()}
    return Lesson(
        replace(shop, tables=tables), settings, truth, replace(past.shown, matrix=past.hidden)
    )


def visitor(store: Storefront, user: str = "", style: str = "") -> tuple[str, str]:
    """By default the first customer, and a style that is neither her usual nor her rarest."""
    user = user or next(iter(store.barred.users), "a new visitor")
    if store.styles and not style:
        hers = store.barred.of(pd.Index([user])).matrix @ store.labels[store.styles].to_numpy()
        style = store.styles[np.argsort(hers[0], kind="stable")[len(store.styles) // 2]]
    return user, style


def raw_scores(store: Storefront, user: str, style: str) -> np.ndarray:
    """Her score for each item, as the models give them: from her clicks, or in a style."""
    assert store.steering and store.arrivals
    users, new = pd.Index([user]), store.arrivals
    clicks = (store.steering.model if style else store.taste).clicks
    history = clicks.of(users).matrix
    (scores,) = store.steering.score(history, style) if style else store.taste.score(history)
    found = pd.Series(scores, clicks.items, float).reindex(store.items, fill_value=scores.min())
    wishes = np.array([[name == style for name in store.styles]], float)
    found[new.items] = store.new_scores(users, wishes)[0]
    return found.to_numpy()


def page_rows(store: Storefront, user: str, style: str, request: str) -> dict[str, pd.Series]:
    """Headed rows of ids for one visit, from whichever stages the storefront has."""
    user, style = visitor(store, user, style)
    heading = f"Chosen for {user}" + f", who ticks {style}" * bool(style)
    rows = {heading: store.recommend(user, style=style)["item_id"]}
    if store.search:
        rows[f'She types "{request}"'] = store.recommend(user, request=request)["item_id"]
    if len(cart := [*rows.values()][-1].head(1)):
        title = store.titles[store.items.get_loc(cart.iloc[0])] or cart.iloc[0]
        rows[f"Goes with her {title}"] = store.complete(cart)["item_id"]
    return rows


def best_sellers(lesson: Lesson, store: Storefront) -> Storefront:
    """The control: the most popular dresses in stock, narrowed by the same search."""
    popular = Popularity().fit(lists.everyone(lesson.shop))
    return replace(store, taste=popular, steering=None, arrivals=None, variety=0)


def told(store: Storefront, lesson: Lesson, visits: Visits) -> Visits:
    """The visits, with each wish over this storefront's styles. One with none asks no quiz."""
    wishes = pd.DataFrame(visits.wishes, columns=lesson.truth.item_mix.columns)
    return replace(visits, wishes=wishes.reindex(columns=store.styles, fill_value=0).to_numpy())


def log_of(lesson: Lesson, store: Storefront, shoppers: Shoppers) -> pd.DataFrame:
    """A row for each visit, by customer."""
    return browse(shoppers, store.carousel(told(store, lesson, shoppers.visits)))


def colours_as_asked(lesson: Lesson, store: Storefront, results: Results) -> pd.DataFrame:
    """The shares of places, and of whole rows, that have the word asked for.

    Each is asked for in each wording, for 20 customers: of this search, and of a bare one.
    """
    titles = lesson.shop.titles().str.lower()
    bare = replace(store, search=storefront.bare_search(lesson.shop, lesson.settings).model)
    customers, shares = lesson.truth.user_taste.index[::40], {}
    for (version, its), name in product({"storefront": store, "bare encoder": bare}.items(), ASKED):
        asked = {
            wording.format(word): titles.str.contains(rf"\b{meant}\b").to_numpy()
            for (word, meant), wording in product(ASKED[name].items(), WORDINGS)
            if meant not in LENGTHS or not re.search("long|SHORT", wording)  # one length at a time
        }
        requests, users = zip(*product(asked, customers), strict=True)
        stock = np.tile(its.available, (len(users), 1))
        rows = its.carousel(Visits(pd.Index(users), None, list(requests), stock))
        by_request = zip(asked.values(), np.split(rows, len(asked)), strict=True)
        rights = [is_right[shown] for is_right, shown in by_request]
        found = {
            "places": np.mean(rights, axis=(1, 2)),
            "rows": np.all(rights, axis=2).mean(axis=1),
        }
        for unit, cases in found.items():
            results.add(lesson.shop.name, version, f"{unit}-as-asked", cases, name)
        shares[version, name] = {unit: cases.mean() for unit, cases in found.items()}
    return pd.DataFrame(shares).T.rename_axis(["search", "asked for by"])


def compare(lesson: Lesson, results: Results, built: storefront.Built, shoppers: Shoppers) -> None:
    """Replay the same visits with each stage left out, and score them offline too, by customer."""
    name, visits, store = lesson.shop.name, shoppers.visits, built.store
    control = best_sellers(lesson, store)
    versions = {
        "storefront": (store, visits),
        "no clicks in the styles": (_trusting_photos(lesson, built), visits),
        "no photos": (replace(store, labels=0 * store.labels), visits),
        "no quiz": (replace(store, steering=None), visits),
        "no quiz or taste": (replace(store, taste=control.taste, steering=None), visits),
        "no request": (store, replace(visits, requests=None)),
        "no stock filter": (store, replace(visits, in_stock=None)),
        "no new arrivals": (replace(store, arrivals=None), visits),
        "no DPP": (replace(store, variety=0), visits),
        "best-sellers": (control, visits),
    }
    hidden: sparse.csr_array = lesson.hidden.of(visits.users).matrix
    for version, (its, known) in versions.items():
        log = browse(shoppers, rows := its.carousel(told(its, lesson, known)))
        log[f"ndcg@{LENGTH}"] = row_ndcg(rows, hidden)
        found = (rows == shoppers.in_mind[:, None]).any(axis=1)
        log[f"recall@{LENGTH}"] = np.where(shoppers.in_mind >= 0, found, np.nan)
        log["new-share"] = (rows >= len(store.items) - N_NEW).mean(axis=1)
        for metric, values in log.groupby("customer").mean().items():
            results.add(name, version, str(metric), values.dropna(), "replay")
            if version != "storefront" and str(metric).isupper():
                results.difference(name, version, "storefront", str(metric), "replay")


def _trusting_photos(lesson: Lesson, built: storefront.Built) -> Storefront:
    """Every unrated dress has its photo's styles, as if they were certain."""
    assert built.shares is not None
    shop = with_personas(lesson.shop, built.shares, trust_photos=True)
    steering = storefront.winner_of(JOBS["styles"], shop, lesson.settings).model
    return replace(built.store, steering=steering)
