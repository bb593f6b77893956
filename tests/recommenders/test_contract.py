"""What every recommender promises. A new one needs only a line in MODELS."""

import importlib
import inspect
import pkgutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stylerec
from stylerec.chapters.entries import Entry
from stylerec.chapters.own import OwnRecommender
from stylerec.data.timed import TimedClicks
from stylerec.dpp.averaged import BayesianMixture
from stylerec.dpp.full_rank import FullRankDPP
from stylerec.dpp.logistic import LogisticFactors
from stylerec.dpp.long_tail import LongTail
from stylerec.dpp.mixture import MixtureDPP
from stylerec.dpp.models import BayesianDPP, LowRankDPP
from stylerec.dpp.nonsymmetric import NonsymmetricDPP
from stylerec.dpp.poisson import PoissonFactors
from stylerec.dpp.rules import AssociationRules
from stylerec.dpp.sections import SectionPopularity
from stylerec.errors import StyleRecError
from stylerec.recommenders.base import Adapted, Recommender
from stylerec.recommenders.baselines import EASE, CoOccurrence, ItemCosine, Popularity
from stylerec.recommenders.carousels import Carousels
from stylerec.recommenders.factors import IALS
from stylerec.recommenders.slim import CollectiveSLIM
from stylerec.recommenders.timely import RecentPopularity, Season, Seasonal, SeasonalEASE
from stylerec.recommenders.titled import TitledEASE
from stylerec.saving import load_model, save_model
from stylerec.scr.model import SCR
from stylerec.scr.profiles import TextEncoder

rng = np.random.default_rng(0)
ITEMS = pd.Index([f"i{n}" for n in range(12)])  # nobody has the last one
TABLE = pd.DataFrame(
    [
        (f"u{u}", item)
        for u in range(60)
        for item in rng.choice(ITEMS[:-1], 4, p=np.arange(1, 12) / 66)
    ],
    columns=["user_id", "item_id"],
).assign(timestamp=pd.Timestamp("2024-01-01"))
CLICKS = TimedClicks.from_table(TABLE, ITEMS)
VECTORS, LABELS = (
    rng.normal(size=(12, 4)).astype("float32"),
    np.eye(2, dtype="float32")[np.arange(12) % 2],
)
SMALL_VAE = {"hidden": 8, "latent": 4, "epochs": 1}


class Plain:
    """A reader's own: it inherits nothing."""

    def fit(self, clicks):
        self.together = (clicks.matrix.T @ clicks.matrix).toarray()

    def score(self, histories):
        return histories @ self.together


class Jittered(Plain):
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def fit(self, clicks):
        super().fit(clicks)
        self.together += self.rng.random(self.together.shape)


MODELS = {
    "an entry": lambda seed: OwnRecommender(Entry.of(Jittered), seed),
    "a plain class": lambda seed: Adapted(Plain()),
    "popularity": lambda seed: Popularity(),
    "co-occurrence": lambda seed: CoOccurrence(),
    "ease": lambda seed: EASE(),
    "cslim": lambda seed: CollectiveSLIM(["red hat", "red sock", ""] * 4, neighbours=6),
    "item-cosine": lambda seed: ItemCosine(neighbours=4),
    "ials": lambda seed: IALS(factors=4, penalty=1, seed=seed),
    "carousels": lambda seed: Carousels(LABELS),
    "recent-popularity": lambda seed: RecentPopularity(),
    "seasonal-ease": lambda seed: SeasonalEASE(),
    "titled-ease": lambda seed: TitledEASE(titles={"i0": "red hat", "i11": "red sock"}),
    "trimmed-ease": lambda seed: TitledEASE(threshold=0.004, discount=0.25),
    "blend": lambda seed: Seasonal([EASE(), IALS(4, 1, seed=seed)], [0.5, 0.5], Season()),
    "vae-cf": lambda seed: SCR(seed=seed, **SMALL_VAE),
    "scr": lambda seed: SCR(
        TextEncoder(steps=10, seed=seed).fit(CLICKS.matrix, VECTORS, LABELS), seed=seed, **SMALL_VAE
    ),
    "plainly conditioned": lambda seed: SCR(
        TextEncoder(seed=seed).untrained(VECTORS, 2), seed=seed, plain_condition=True, **SMALL_VAE
    ),
    "scr-no-lp": lambda seed: SCR(
        TextEncoder(seed=seed).untrained(VECTORS, 2), seed=seed, **SMALL_VAE
    ),
    "dpp": lambda seed: LowRankDPP(rank=5, steps=30, seed=seed),
    "dpp-bayes": lambda seed: BayesianDPP(rank=5, steps=30, burn_in=5, n_samples=3, seed=seed),
    "dpp-full-rank": lambda seed: FullRankDPP(steps=30, seed=seed),
    "ndpp": lambda seed: NonsymmetricDPP(rank=5, skew_rank=2, steps=30, seed=seed),
    "mixture": lambda seed: MixtureDPP(rank=5, components=3, steps=30, seed=seed),
    "sampled mixture": lambda seed: BayesianMixture(rank=5, steps=10, n_samples=1, seed=seed),
    "long tail": lambda seed: LongTail(MixtureDPP(5, components=3, steps=30, seed=seed), 12),
    "poisson": lambda seed: PoissonFactors(factors=3, rounds=10, seed=seed),
    "logistic-mf": lambda seed: LogisticFactors(factors=3, steps=10, seed=seed),
    "section-popularity": lambda seed: SectionPopularity(),
    "associative": lambda seed: AssociationRules(),
}


@pytest.fixture(scope="module", params=MODELS)
def make(request):
    return MODELS[request.param]


@pytest.fixture(scope="module")
def model(make):
    return make(0).fit(CLICKS)


def test_no_recommender_escapes_this_suite():
    modules = pkgutil.walk_packages(stylerec.__path__, "stylerec.")
    members = [
        m for info in modules for _, m in inspect.getmembers(importlib.import_module(info.name))
    ]
    classes = {
        m for m in members if inspect.isclass(m) and Recommender in getattr(m, "__mro__", ())
    }
    assert {c for c in classes if c is not Recommender and not inspect.isabstract(c)} == {
        type(make(0)) for make in MODELS.values()
    }


@given(history=st.lists(st.sampled_from([*ITEMS, "unknown"])), k=st.integers(1, 15))
def test_a_list_is_full_ordered_finite_and_unseen(model, history, k):
    found = model.recommend_from({"her": history}, k)
    assert len(found) == min(k, len(set(ITEMS) - set(history)))
    assert not found["item_id"].isin(history).any() and found["item_id"].is_unique
    assert np.isfinite(found["score"]).all() and found["score"].is_monotonic_decreasing
    assert found["rank"].tolist() == list(range(1, len(found) + 1))


def test_known_users_are_served_from_their_own_history(model):
    history = TABLE.query("user_id == 'u7'")["item_id"]
    pd.testing.assert_frame_equal(
        model.recommend("u7", 5), model.recommend_from({"u7": history}, 5)
    )


def test_an_unknown_user_and_an_empty_history_get_the_best_sellers(model):
    counts = TABLE.drop_duplicates().groupby("item_id").size().reindex(ITEMS, fill_value=0)
    best = counts.sort_values(ascending=False, kind="stable").index[:3].tolist()
    assert model.recommend(["stranger"], 3)["item_id"].tolist() == best
    assert model.recommend_from({"new": []}, 3)["item_id"].tolist() == best


def test_only_available_items_are_offered(model):
    assert set(model.recommend(CLICKS.users, among=["i0", "i11", "gone"])["item_id"]) == {
        "i0",
        "i11",
    }
    assert model.recommend(CLICKS.users, among=[]).empty and model.recommend([]).empty


def test_the_seed_decides_the_scores(make, model):
    scores = model.score(CLICKS.matrix)
    assert np.isfinite(scores).all()
    assert np.array_equal(make(0).fit(CLICKS).score(CLICKS.matrix), scores)
    differs = not np.array_equal(make(1).fit(CLICKS).score(CLICKS.matrix), scores)
    assert differs == ("seed=" in repr(model))


def test_a_users_scores_do_not_depend_on_the_batch(model):
    together = model.score(CLICKS.matrix)
    assert model.score(CLICKS.matrix[[9, 2]]) == pytest.approx(together[[9, 2]], abs=1e-5)


def test_it_is_the_same_model_after_saving(model, tmp_path):
    if isinstance(model, Adapted | OwnRecommender):
        with pytest.raises(StyleRecError, match="cannot be saved"):
            save_model(model, tmp_path)
        return
    save_model(model, tmp_path)
    again = load_model(tmp_path)
    assert np.array_equal(again.score(CLICKS.matrix), model.score(CLICKS.matrix))
    pd.testing.assert_frame_equal(again.recommend(["u7", "new"]), model.recommend(["u7", "new"]))


def test_a_plain_class_with_the_wrong_shape_is_named(monkeypatch):
    monkeypatch.setattr(Plain, "score", lambda self, histories: np.zeros(3))
    with pytest.raises(StyleRecError, match=r"Plain\.score must give"):
        Adapted(Plain()).fit(CLICKS).recommend(["u1"])


def test_misuse_is_named(make, model):
    with pytest.raises(StyleRecError, match="Call fit"):
        make(0).recommend(["u1"])
    with pytest.raises(StyleRecError, match="different catalogues"):
        model.score(CLICKS.matrix[:, :5])
    with pytest.raises(StyleRecError, match="at least one place"):
        model.recommend(["u1"], k=0)
