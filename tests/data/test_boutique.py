import numpy as np
import pandas as pd

from stylerec.data.boutique import simulate


def test_the_seed_decides_the_shop():
    first, again, other = (simulate(seed, 30, 20).shop for seed in (1, 1, 2))
    for name in first.tables:
        pd.testing.assert_frame_equal(first[name], again[name])
    assert not first["interactions"].equals(other["interactions"])


def test_ratings_and_hearts_follow_the_planted_truth(boutique):
    shop, mix = boutique.shop, boutique.item_mix
    medians = shop["ratings"].groupby("item_id")[list(mix)].median()
    assert (medians.idxmax(axis=1) == mix.idxmax(axis=1)).mean() > 0.85
    hearts = shop["interactions"].query("event == 'heart'")
    seen = mix.loc[hearts["item_id"]].groupby(hearts["user_id"].to_numpy()).mean()
    assert (seen.idxmax(axis=1) == boutique.user_taste.loc[seen.index].idxmax(axis=1)).mean() > 0.7


def test_only_dresses_in_stock_are_picked(boutique):
    picks = boutique.shop["interactions"].query("event == 'pick'")
    weeks = (picks["timestamp"] - pd.Timestamp("2024-01-01")).dt.days // 7
    in_stock = boutique.stock.to_numpy()
    assert in_stock[weeks, boutique.stock.columns.get_indexer(picks["item_id"])].all()
    assert np.mean(in_stock) < 0.8


def test_descriptions_do_not_name_the_persona(boutique):
    assert not boutique.shop.texts().str.contains("|".join(boutique.item_mix), case=False).any()
