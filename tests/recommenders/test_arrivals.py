from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from stylerec.chapters import Settings, arrivals, lists
from stylerec.chapters.results import Results
from stylerec.data import Clicks, Shop
from stylerec.recommenders.arrivals import Arrivals
from stylerec.saving import load_model


@given(seed=st.integers(0, 1000), company=st.sampled_from([0, 0.5]))
def test_scores_follow_the_formula_in_dense_matrices(seed, company):
    rng, ids = np.random.default_rng(seed), [f"i{n}" for n in range(9)]
    texts = [" ".join(rng.choice(["red", "hat", "wool", "sock", "silk"], 4)) for _ in ids]
    shop = Shop("s", {"items": pd.DataFrame({"item_id": ids, "title": texts})})
    X = np.maximum(rng.random((6, 6)) < 0.4, np.eye(6))
    log = pd.DataFrame({"user_id": X.nonzero()[0], "item_id": np.array(ids)[X.nonzero()[1]]})
    model = Arrivals(6, 2, True, company=company).fit(Clicks.from_table(log, shop.item_ids), shop)

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-12)

    tfidf = TfidfVectorizer(sublinear_tf=True).fit([*texts[:6], "blank"])
    links = unit((tfidf.transform(texts[6:]) @ tfidf.transform(texts[:6]).T).toarray() ** 2)
    links += company * unit(links @ unit(X).T @ unit(X))
    assert model.score(model.clicks.matrix) == pytest.approx(X @ links.T, abs=1e-4)


def gain_over_chance(shop):
    arrivals.compare(arrivals.prepare(shop, Settings(seed=0)), results := Results())
    return results.lift(shop.name, "ours", "random", "ndcg@10", arrivals.SETTING)


@pytest.mark.parametrize("clue", ["text", "styles", "photos"])
def test_each_clue_alone_finds_the_planted_tastes(boutique, clue):
    shop = boutique.shop
    items = shop["items"].filter(["item_id", clue])
    pictures = shop.pictures if clue == "photos" else {}
    shop = replace(shop, tables=shop.tables | {"items": items}, pictures=pictures)
    assert gain_over_chance(shop).low > 0.25


def test_shuffled_descriptions_give_no_gain(boutique):
    shop = boutique.shop
    items = shop["items"].sample(frac=1, random_state=0).assign(item_id=shop.item_ids)
    shop = replace(shop, tables=shop.tables | {"items": items}, pictures={})
    assert gain_over_chance(shop).value < 0.25


def test_the_export_lists_only_what_is_new_and_the_saved_model_takes_more(boutique, tmp_path):
    shop, new = boutique.shop, boutique.shop.item_ids[-40:]
    log = shop["interactions"]
    shop = replace(shop, tables=shop.tables | {"interactions": log[~log["item_id"].isin(new)]})
    shop = replace(shop, disliked=pd.DataFrame({"user_id": "u000", "item_id": new[:35]}))
    prepared = arrivals.prepare(shop, Settings(seed=0, output_dir=str(tmp_path)))
    arrivals.export(prepared, arrivals.compare(prepared, Results()))
    table = pd.read_csv(tmp_path / "new_arrivals.csv")
    assert list(table) == ["user_id", "rank", "item_id", "score"]
    hers, others = (table[(table["user_id"] == "u000") == which] for which in (True, False))
    assert set(hers["item_id"]) == {*new[35:]} & {*shop.on_sale} and len(others) == 799 * 10
    assert set(others["item_id"]) <= {*new} & {*shop.on_sale}

    model = load_model(tmp_path / "new_arrivals")
    best = table.query("user_id == 'u007' and rank == 1")["item_id"].item()
    twin = shop["items"].query("item_id == @best").assign(item_id="twin")
    items, pictures = (
        pd.concat([shop["items"], twin]),
        shop.pictures | {"twin": shop.pictures[best]},
    )
    later = model.restock(Shop("later", {"items": items.reset_index(drop=True)}, pictures))
    assert later.recommend(["u007"], k=2)["item_id"].tolist() == [best, "twin"]
    assert "twin" not in model.items and len(later.recommend(["a stranger"])) == 10


def test_a_shop_with_nothing_new_gets_an_empty_list(boutique):
    model = Arrivals().fit(lists.everyone(boutique.shop), boutique.shop)
    assert model.recommend(["u007"]).empty
