"""The lesson checks the row against its plain version. These check the promises made of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_ind

from stylerec.chapters import Settings, lists, storefront, visits
from stylerec.chapters.decisions import with_personas
from stylerec.chapters.exports import Export
from stylerec.data import Shop
from stylerec.data.boutique import simulate
from stylerec.data.dresses import COLOURS
from stylerec.errors import StyleRecError
from stylerec.recommenders.arrivals import Arrivals
from stylerec.recommenders.baselines import EASE
from stylerec.saving import load_model, save_model
from stylerec.scr.restyler import Restyler
from stylerec.storefront import experiment
from stylerec.storefront.pipeline import Visits
from stylerec.whisper.matchers import ExpandedBM25
from stylerec.whisper.pairs import Pairs, answered
from stylerec.whisper.serving import Search


@pytest.fixture(scope="module")
def shop(boutique):
    """Its last 40 dresses are new, and u000 has returned the first 20."""
    shop, log = boutique.shop, boutique.shop["interactions"]
    disliked = pd.DataFrame({"user_id": "u000", "item_id": shop.item_ids[:20]})
    tables = shop.tables | {"interactions": log[log["item_id"] < "d360"]}
    return replace(shop, tables=tables, disliked=disliked)


@pytest.fixture(scope="module")
def store(shop):
    clicks, labels = lists.everyone(shop), shop.styles()
    matcher = ExpandedBM25().fit(Pairs.from_rows(shop, answered(shop), False))
    models = {
        "lists": (ease := EASE().fit(clicks)),
        "styles": Restyler(ease, list(labels), "ours").fit(labels.to_numpy(), labels.to_numpy()),
        "search": Search("", matcher, Pairs.catalogue(shop), None, None),
        "arrivals": Arrivals().fit(clicks, shop),
    }
    made = {job: Export("", type(model).__name__, model) for job, model in models.items()}
    return storefront.assemble(shop, made)


@given(seed=st.integers(0, 1000), stock=st.floats(0, 1), k=st.integers(1, 70))
def test_a_row_is_full_in_stock_unseen_and_distinct(boutique, shop, store, seed, stock, k):
    users = pd.Index(["u000", f"u{seed % 800:03}"])
    told = experiment.arrive(boutique, users, 2, seed).visits
    told = replace(told, in_stock=np.random.default_rng(seed).random((4, 400)) < stock)
    had = pd.concat([shop["interactions"], shop.disliked]).groupby("user_id")["item_id"]
    for user, row, there in zip(told.users, store.carousel(told, k), told.in_stock, strict=True):
        allowed, shown = (
            {*shop.item_ids[there]} - {*had.get_group(user)},
            shop.item_ids[row[row >= 0]],
        )
        assert {*shown} <= allowed and len({*shown}) == len(shown) == min(k, len(allowed))


@pytest.mark.parametrize("wording", ["{}", "a long {} dress"])
def test_a_row_has_the_colour_asked_for_by_either_name(shop, store, wording):
    right = [
        shop.titles()[store.recommend(["u001", "u002"], request=wording.format(word))["item_id"]]
        .str.contains(f" {colour} ")
        .mean()
        for colour, (_, other) in COLOURS.items()
        for word in (colour, other)
    ]
    assert np.mean(right) > 0.9


def test_only_what_she_asks_for_is_held_fixed(boutique, shop, store):
    """Striped dresses are often navy or grey, and that must not pass for a part of her request."""
    rows = store.recommend(boutique.user_taste.index[:30], request="a striped dress")
    pattern, colour = (shop.titles()[rows["item_id"]].str.split().str[n] for n in (0, 1))
    assert (pattern == "Striped").all() and colour.value_counts(normalize=True).max() < 0.5
    boho, sexy = (store.recommend("u007", request="striped", style=s) for s in ("boho", "sexy"))
    assert {*boho["item_id"]} != {*sexy["item_id"]}


def test_a_large_catalogues_sparse_words_give_the_same_rows(boutique, store, monkeypatch):
    told = experiment.arrive(boutique, boutique.user_taste.index[:60], 1, seed=0).visits
    expected = store.carousel(told)
    monkeypatch.setattr("stylerec.storefront.row.SMALL", 0)
    np.testing.assert_array_equal(replace(store).carousel(told), expected)


def test_a_quiz_steers_ease_both_ways_and_is_refused_where_it_cannot(shop, store):
    def share(**asked):
        row = store.recommend([f"u{n:03}" for n in range(100)], **asked)
        return shop.styles().loc[row["item_id"], "boho"].mean()

    assert share(quiz={"boho": 1}) < share() / 2 and share(quiz={"boho": 3}) == share()
    assert 1.5 * share() < share(quiz={"boho": 4}) < share(style="boho") == share(quiz={"boho": 5})
    for its, asked, message in [
        (replace(store, steering=None), {"style": "boho"}, "cannot take a style"),
        (replace(store, search=None), {"request": "red"}, "cannot take a request"),
        (store, {"style": "bohoo"}, "Did you mean boho"),
        (store, {"quiz": {"boho": 6}}, "from 1 to 5"),
        (store, {"k": 0}, "but k is 0"),
    ]:
        with pytest.raises(StyleRecError, match=message):
            its.recommend(["u007"], **asked)


def test_variety_parts_twins_and_new_arrivals_have_a_place(boutique, shop, store):
    told = Visits(boutique.user_taste.index[:200], None, None, None)
    rows = [replace(store, arrivals=None, variety=v).carousel(told) for v in (store.variety, 0)]
    varied, plain = (sum(len({*row}) < 6 for row in shop.titles().to_numpy()[its]) for its in rows)
    assert varied < plain / 5 and ((store.carousel(told) >= 360).sum(axis=1) == 1).all()


def test_a_saved_storefront_agrees_and_finds_an_item_that_came_later(shop, store, tmp_path):
    save_model(store, tmp_path)
    again, asked = load_model(tmp_path), {"request": "red", "style": "edgy", "among": shop.item_ids}
    pd.testing.assert_frame_equal(
        again.recommend("u007", **asked), store.recommend("u007", **asked)
    )
    assert len(again.complete(["d001"])) == 6 and len(again.complete({"a": [], "b": ["d1"]})) == 12
    new = pd.DataFrame({"item_id": ["z"], "title": "Velvet cape", "text": "", "styles": "edgy"})
    items = pd.concat([new.assign(available=True), shop["items"][5:]], ignore_index=True)
    later = again.restock(Shop("later", {"items": items}))
    assert later.recommend("u007", request="velvet cape", style="boho")["item_id"][0] == "z"
    unlabelled = replace(shop, tables={"items": items.assign(styles=["edgy"] + [""] * 395)})
    pd.testing.assert_series_equal(
        again.restock(unlabelled).labels.loc["d399"], store.labels.loc["d399"], check_like=True
    )
    assert not later.recommend("u007", k=400)["item_id"].isin(shop.item_ids[:5]).any()


@pytest.mark.parametrize(
    ("tables", "jobs"),
    [(["baskets"], {"lists", "carts"}), (["interactions", "requests"], {"lists"})],
)
def test_it_is_built_from_whatever_tables_there_are(tables, jobs):
    whole = simulate(seed=3, n_items=60, n_users=100).shop
    shop = Shop("bare", {"items": whole["items"][["item_id"]]} | {n: whole[n] for n in tables})
    built = storefront.build(storefront.prepare(shop, Settings(device="cpu", epochs=1, steps=10)))
    assert built.store.models.keys() == jobs and len(built.notes) >= 4
    assert len(built.store.recommend("u007")) == len(built.store.complete(["d001"])) == 6


def test_a_bare_catalogue_is_saved_with_best_sellers(shop, tmp_path):
    bare = Shop("bare", {"items": shop["items"][["item_id"]]})
    prepared = storefront.prepare(bare, Settings(output_dir=str(tmp_path)))
    storefront.export(prepared, storefront.build(prepared).store)
    assert load_model(tmp_path).models == {"lists": "popularity"}


def test_the_lesson_hides_what_it_says_it_does():
    lesson = visits.prepare(Settings(seed=0, rated_share=0.15))
    assert not lists.everyone(lesson.shop).matrix.multiply(lesson.hidden.matrix).nnz
    assert lesson.hidden.sizes.all() and lesson.shop.styles().empty
    assert all(t["item_id"].max() < "d360" for n, t in lesson.shop.tables.items() if n != "items")


def test_a_photo_labels_only_what_has_no_rating_no_click_and_no_persona(boutique, shop):
    items = shop["items"].assign(styles=np.where(shop.item_ids == "d399", "edgy", "sale"))
    ratings = shop["ratings"].query("item_id == 'd000'")
    shop = replace(shop, tables=shop.tables | {"items": items, "ratings": ratings})
    shares = pd.DataFrame({"boho": 0.6, "casual": 0.35, "edgy": 0.05}, shop.item_ids)
    styles = with_personas(shop, shares).column("styles")[["d000", "d001", "d398", "d399"]]
    assert styles.tolist() == ["sale|boho|casual", "sale", "sale|boho|casual", "edgy"]


def test_a_visit_by_hand():
    """A liking of 5 gives a pick and a heart, and one of 4 only a heart."""
    liking = np.array([[9, 9, 9, 9.0], [-30] * 4, [-30, 5, -30, -30], [-30, 5, -30, -30]])
    stock, asked = (
        np.tile([False, True, True, True], (4, 1)),
        np.outer([0, 0, 0, 1], [1, 1, 0, 0]) > 0,
    )
    told, colours = Visits(pd.Index([*"abcd"]), None, None, None), np.array([0, 0, 1, 2])
    shoppers = experiment.Shoppers(
        told, liking, stock, colours, asked, None, np.full((2, 4, 4), 0.5)
    )
    found = experiment.browse(shoppers, np.array([[0, 1, 2, 3], *[[0, 1, 2, -1]] * 3]))
    assert found.to_numpy().tolist() == [[2, 1, 1], [0, 0, 3.5], [1, 0, 3.5], [1, 1, 1]]


def test_a_test_of_the_planned_size_has_the_planned_power():
    n, rng = experiment.visits_needed(spread=2, smallest_gain=0.5), np.random.default_rng(0)
    treated, control = rng.normal(0, 2, (2, 3000, n)) + np.array([0.5, 0])[:, None, None]
    power = (ttest_ind(treated, control, axis=1).pvalue < 0.05).mean()
    assert power == pytest.approx(0.8, abs=0.025)
