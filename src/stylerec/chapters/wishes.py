"""Chapter 4's test on real wishes: she states an occasion, and the right answer is what she rents."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.preprocessing import scale

from stylerec.chapters import Settings, baselines
from stylerec.chapters.cache import cached
from stylerec.chapters.results import Results
from stylerec.chapters.tuning import Choice
from stylerec.data import Clicks, Shop
from stylerec.data.clicks import binary_matrix
from stylerec.data.shop import PARTS
from stylerec.data.timed import TimedClicks
from stylerec.evaluation.ranking import batches, listed, ndcg
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.timely import Season
from stylerec.recommenders.top import top_places
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder
from stylerec.scr.wishes import recent_counts, suitability

type Rule = Callable[[sparse.csr_array, np.ndarray], np.ndarray]  # histories, occasions → scores
type Candidate = tuple[str, str]  # a model's id, and its settings in words

MODELS = ("plain", "one-hot", "seasonal-one-hot", "wish-popularity", "ours")
GROUPS = ("new customers", "returning customers")
HALF_LIVES, PRIORS = (7, 15, 30, 60, 120, 240), (1, 5, 25)


@dataclass(frozen=True)
class Wishes:
    """A period. A case is a customer with one occasion, and the garments that were new to her."""

    rentals: pd.DataFrame  # all that came before
    past: TimedClicks
    occasions: pd.Index
    cases: HeldOut
    asked: np.ndarray  # each case's occasion

    @classmethod
    def of(cls, table: pd.DataFrame, items: pd.Index, parts: pd.Series, part: str) -> Wishes:
        earlier, pair = table[parts.isin(PARTS[: PARTS.index(part)])], ["user_id", "item_id"]
        past, occasions = TimedClicks.from_table(earlier, items), earlier["occasion"].unique()
        firsts = pd.concat([earlier, table[parts == part]]).drop_duplicates(pair)
        is_past = firsts.index.isin(earlier.index)
        now = firsts[~is_past & firsts["occasion"].isin(occasions)]
        rows, keys = pd.MultiIndex.from_frame(now[["user_id", "occasion"]]).factorize()
        right = binary_matrix(rows, items.get_indexer(now["item_id"]), (len(keys), len(items)))
        cases, named = (
            HeldOut(past.of(keys.get_level_values(0)), right),
            pd.Index(sorted(occasions)),
        )
        return cls(firsts[is_past], past, named, cases, named.get_indexer(keys.get_level_values(1)))

    def counts(self, half_life: float = np.inf) -> np.ndarray:
        return recent_counts(self.rentals, self.past.items, self.occasions, half_life)

    def judge(self, rule: Rule) -> dict[str, np.ndarray]:
        """For each of `GROUPS`, each customer's mean NDCG@20 over her wishes."""
        shown, counts = self.cases.shown, self.past.counts
        places = [
            top_places(rule(shown.matrix[rows], self.asked[rows]), shown.matrix[rows], 20, counts)
            for rows in batches(*shown.matrix.shape)
        ]
        found = ndcg(listed(sparse.vstack(places, "csr"), self.cases.hidden), 20)
        by_customer = pd.Series(found).groupby([shown.sizes > 0, shown.users]).mean()
        is_back = by_customer.index.get_level_values(0)
        return {group: by_customer[is_back == n].to_numpy() for n, group in enumerate(GROUPS)}


def has_wishes(shop: Shop) -> bool:
    return "occasion" in shop["interactions"]


def fit_scr(period: Wishes, kinds: pd.Series, blank: SCR) -> SCR:
    """A garment's style is the occasion that it is most unusually often rented for.

    Garments have no text, so a garment's vector is its kind and its shares of the occasions.
    """
    counts = period.counts()
    shares = suitability(counts, 5).T
    leading = (shares / counts.sum(axis=1)).argmax(axis=1)
    labels = np.eye(len(counts), dtype=np.float32)[leading] * counts.any(axis=0)[:, None]
    vectors = np.float32(scale(np.c_[shares, pd.get_dummies(kinds)].astype(float)))
    past = period.past
    clicks = Clicks(past.matrix, past.users, past.items).rows(past.sizes > 1)
    encoder = TextEncoder(seed=blank.seed, device=blank.device)
    encoder = cached(encoder.fit, clicks.matrix, np.asarray(vectors), labels)
    return cached(
        SCR(encoder, epochs=blank.epochs, seed=blank.seed, device=blank.device).fit, clicks
    )


def rules(
    period: Wishes, kinds: pd.Series, best: Choice, blank: SCR
) -> Iterator[tuple[Candidate, Rule]]:
    """Every model at each of its settings. `best` is chapter 1's winner."""
    past, vae, ever = period.past, fit_scr(period, kinds, blank), period.counts()
    ((personal,),) = baselines.fit({"best": best}, past, range(blank.seed, blank.seed + 1)).values()

    def look_up(table: np.ndarray, histories: sparse.csr_array, asked: np.ndarray) -> np.ndarray:
        return np.broadcast_to(table, ever.shape)[asked]

    def inject(histories: sparse.csr_array, asked: np.ndarray) -> np.ndarray:
        return vae.inject(histories, np.eye(len(ever))[asked])

    def in_season(trend: np.ndarray, histories: sparse.csr_array, asked: np.ndarray) -> np.ndarray:
        return softmax(inject(histories, asked), axis=1) * trend

    yield ("plain", "chapter 1's best model"), lambda histories, _: personal.score(histories)
    yield ("one-hot", "as it stands"), inject
    for days in HALF_LIVES:
        recent, label = period.counts(days), f"a half-life of {days} days"
        yield ("plain", f"best-sellers, with {label}"), partial(look_up, recent.sum(axis=0))
        yield ("wish-popularity", label), partial(look_up, recent)
        for prior in PRIORS:
            table = recent.sum(axis=0) * suitability(ever, prior)
            yield ("ours", f"{label}, and a prior of {prior}"), partial(look_up, table)
    for days, damping in product((15, 60), (5, 150)):
        season = Season(days, damping)
        trend = season.apply(np.ones(len(past.items)), past.counts, season.recent(past))
        label = f"a half-life of {days} days, and a damping of {damping}"
        yield ("seasonal-one-hot", label), partial(in_season, trend)


def tune_and_test(
    validation: Wishes, test: Wishes, kinds: pd.Series, best: Choice, blank: SCR
) -> dict[tuple[str, str], tuple[str, np.ndarray]]:
    """By model and group: the settings that were best on validation, and their test scores."""
    tried = {key: validation.judge(rule) for key, rule in rules(validation, kinds, best, blank)}
    ready, found = dict(rules(test, kinds, best, blank)), {}
    for model, group in product(MODELS, GROUPS):
        chosen = max((key for key in tried if key[0] == model), key=lambda k: tried[k][group].sum())
        found[model, group] = chosen[1], test.judge(ready[chosen])[group]
    return found


def compare(shop: Shop, settings: Settings, results: Results) -> pd.DataFrame:
    """Record `wish-ndcg`, on chapter 1's periods. Return the settings that were chosen."""
    periods = baselines.prepare(shop, settings.for_others.but(n_carousels=100))
    best = max(baselines.choose(periods).values(), key=lambda choice: choice.ndcg)
    validation, test = (
        Wishes.of(shop["interactions"], shop.item_ids, periods.parts, p) for p in PARTS[1:]
    )
    blank = SCR(epochs=settings.epochs, seed=settings.seed, device=settings.device)
    found = cached(tune_and_test, validation, test, shop.titles(), best, blank)
    for (model, group), (_, values) in found.items():
        if len(values) > 1:
            results.add(shop.name, model, "wish-ndcg", values, group)
    return pd.Series({key: chosen for key, (chosen, _) in found.items()}).unstack().loc[[*MODELS]]
