"""Chapter 3's new arrivals: items are held out whole, and found again from their descriptions."""

from copy import copy
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.chapters import Prepared, Settings, lists
from stylerec.chapters.cache import cached
from stylerec.chapters.exports import Export, write_csv
from stylerec.chapters.results import Results
from stylerec.chapters.tuning import Point
from stylerec.data import Clicks, Shop
from stylerec.data.clicks import over
from stylerec.errors import StyleRecError
from stylerec.evaluation.ranking import Ranks, ndcg, rank
from stylerec.evaluation.splits import MAX_HELD_OUT, assign_parts
from stylerec.recommenders.arrivals import Arrivals, Clues
from stylerec.saving import save_model

TABLES = ("interactions", "pictures")
SETTING = "new arrivals"
FILE, FOLDER = "new_arrivals.csv", "new_arrivals"
MOST_NEW = 1000  # items in each held-out part
PLAIN = {"neighbours": (3, 10, 30, 100, 300, 1000)}
SEARCH = PLAIN | {
    "even": (False, True),
    "power": (1, 2, 3),
    "styles": (0, 0.03, 0.1, 0.3, 1, 3),
    "photos": (0, 0.03, 0.1, 0.3, 1, 3),
    "company": (0, 0.5, 1, 2),
}


@dataclass
class Launch:
    """Some items as if they were new, and the users who went on to click any."""

    items: pd.Index
    shown: Clicks  # their clicks on the old items
    wanted: Clicks


@dataclass
class Launches(Prepared):
    old: Clicks
    validation: Launch
    test: Launch


@dataclass
class Chosen:
    models: dict[str, Arrivals]  # unfitted
    on_validation: dict[str, np.ndarray]  # each user's NDCG@10


def is_described(shop: Shop) -> bool:
    return bool(shop.texts().any() or shop.column("styles").any() or shop.pictures)


def prepare(shop: Shop, settings: Settings) -> Launches:
    """Hold out a tenth of the clicked items twice, with all their clicks."""
    if not is_described(shop):
        raise StyleRecError(f"No item of {shop.name} has a title, a text, a style or an image.")
    clicks = lists.everyone(shop).filtered(min_items=1, min_users=1)
    share = min(0.1, MOST_NEW / len(clicks.items))
    parts = assign_parts(clicks.items, share, share, settings.seed)
    old = over(clicks, clicks.items[parts == "train"]).filtered(min_items=1)

    def launch(part: str) -> Launch:
        wanted = over(clicks, clicks.items[parts == part]).of(old.users)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(wanted.sizes))[:MAX_HELD_OUT]
        if len(rows) < 2:
            raise StyleRecError(f"Too few users click both old and new items in the {part} part.")
        return Launch(wanted.items, old.rows(rows), wanted.rows(rows))

    return Launches(shop, settings, old, launch("validation"), launch("test"))


def ranks(fitted: Arrivals, point: Point, clues: Clues, launch: Launch) -> Ranks:
    """With other settings. They play no part in how the old items were described."""
    vars(model := copy(fitted)).update(asdict(Arrivals(**point)))
    model.links = model.link(clues)
    return rank(model.score(launch.shown.matrix), launch.wanted.matrix)


def tune(fitted: Arrivals, clues: Clues, launch: Launch, search: dict[str, tuple]) -> Point:
    """From plain neighbours, raise each setting in turn for as long as that helps."""

    def value(point: Point) -> float:
        return float(ndcg(ranks(fitted, point, clues, launch), 10).mean())

    best = {name: rungs[0] for name, rungs in search.items()}
    highest = value(best)
    for name in [*search, *list(search)[:3]]:  # by the end, the first few may want to go further
        for rung in search[name] if name in clues or name not in ("styles", "photos") else ():
            if rung > best[name]:
                if (found := value(best | {name: rung})) <= highest:
                    break
                best, highest = best | {name: rung}, found
    return best


def compare(prepared: Launches, results: Results) -> Chosen:
    """Tune plain TF-IDF neighbours and ours, and record them beside a random order."""
    shop, validation, test = prepared.shop, prepared.validation, prepared.test
    items = shop["items"][shop.item_ids.isin(prepared.old.items)]
    fitted = Arrivals(styles=1, photos=1).fit(prepared.old, replace(shop, tables={"items": items}))
    known, unknown = (fitted.describe(shop, launch.items) for launch in (validation, test))
    chance = np.random.default_rng(prepared.settings.seed).random(test.wanted.matrix.shape)
    found, chosen = {"random": rank(chance, test.wanted.matrix)}, Chosen({}, {})
    for name, search in (("tfidf-neighbours", PLAIN), ("ours", SEARCH)):
        point = cached(tune, fitted, known, validation, search)
        chosen.models[name] = Arrivals(**point)
        chosen.on_validation[name] = ndcg(ranks(fitted, point, known, validation), 10)
        found[name] = ranks(fitted, point, unknown, test)
    for name, ranked in found.items():
        results.add_rankings(shop.name, name, [ranked], SETTING, [10])
    return chosen


def attempt(shop: Shop, settings: Settings, results: Results) -> tuple[Chosen | None, str]:
    """The comparison, or else why this shop cannot have it."""
    try:
        prepared = prepare(shop, settings)
    except StyleRecError as error:
        return None, str(error)
    return compare(prepared, results), ""


def export(prepared: Prepared, chosen: Chosen, name: str = "") -> Export:
    """The named model, or the best on validation, with the shop's real new arrivals."""
    shop = prepared.shop
    if shop.public:
        return Export(FILE)
    name = name or max(chosen.models, key=lambda model: chosen.on_validation[model].mean())
    clicks = lists.everyone(shop)
    model = replace(chosen.models[name]).fit(clicks, shop)
    model.disliked = lists.dislikes(shop, shop.item_ids)
    table = model.recommend(clicks.users if shop.users is None else shop.users.sort_values())
    write_csv(table, Path(prepared.settings.output_dir) / FILE)
    save_model(model, Path(prepared.settings.output_dir) / FOLDER)
    return Export(FILE, name, model, table, is_saved=True)
