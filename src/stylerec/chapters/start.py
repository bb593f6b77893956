"""Chapter 0: EASE against popularity, on a shop that is cut down so that the page stays quick."""

from dataclasses import dataclass

from stylerec.chapters import Prepared, Settings
from stylerec.chapters.results import Results
from stylerec.chapters.runs import digest_of_users
from stylerec.data import Clicks, Shop
from stylerec.evaluation.intervals import Estimate
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut, Split, split_users
from stylerec.recommenders.baselines import EASE, Popularity

TABLES = ("interactions",)


@dataclass
class Customers(Prepared):
    split: Split[Clicks, HeldOut]


def prepare(shop: Shop, settings: Settings) -> Customers:
    every = Clicks.from_table(shop["interactions"], shop.item_ids).commonest(5000).filtered(2)
    test = min(0.25, 2000 / len(every))
    return Customers(shop, settings, split_users(every, 0.1, test, hidden=0.2, seed=settings.seed))


def compare(prepared: Customers, results: Results) -> Estimate:
    """Record both models, and return EASE's lead."""
    name, split, k = prepared.shop.name, prepared.split, prepared.settings.k
    results.cases[name] = digest_of_users(split.test)
    for label, model in {"popularity": Popularity(), "ease": EASE()}.items():
        ranks = rank_hidden(model.fit(split.train).score, split.test)
        results.add(name, label, f"ndcg@{k}", ndcg(ranks, k))
    return results.difference(name, "ease", "popularity", f"ndcg@{k}")
