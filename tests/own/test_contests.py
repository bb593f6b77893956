"""A reader's model in each chapter's `compare` and `export`, with no notebook."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import transformers as hf
from scipy.stats import entropy

from stylerec.book import yours
from stylerec.chapters import baselines, basket_models, dpp, pictures, scr
from stylerec.chapters.results import Results
from stylerec.data import read_folder, write_folder
from stylerec.data.boutique import simulate
from stylerec.recommenders.baselines import EASE, Popularity

MINE = Path(__file__).with_name("mine.py")
TWINS = {  # her class, and the book's model that it is the same as
    "01_baselines": ("Sales", "popularity"),
    "02_personas": ("Mean", "prior"),
    "03_scr": ("Sales", "popularity"),
    "05_whisper": ("Answered", "popularity"),
    "06_dpp": ("Sales", "popularity"),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    write_folder(simulate(3, 120, 250).shop, folder := tmp_path_factory.mktemp("own") / "shop")
    return read_folder(folder)


@pytest.fixture(scope="module")
def small(save_encoder, tmp_path_factory):
    config = hf.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2)
    hf.Dinov2Model(config).save_pretrained(network := tmp_path_factory.mktemp("own") / "dinov2")
    return {
        "02_personas": {"backbone": str(network), "picture_size": 28, "epochs": 2},
        "03_scr": {"epochs": 1},
        "05_whisper": {"encoder": str(save_encoder("bert")), "epochs": 1},
        "06_dpp": {"steps": 16, "n_samples": 2, "rank": 8},
    }


@pytest.fixture(autouse=True)
def no_slow_baselines(monkeypatch):
    monkeypatch.setattr(dpp, "MAIN", ["popularity", "ease"])
    quick = {"popularity": [Popularity()], "ease": [EASE()]}
    monkeypatch.setattr(scr, "candidates", lambda settings: quick)


@pytest.mark.parametrize("name", TWINS)
def test_a_twin_gets_the_same_scores_and_the_same_export(name, shop, small, settings_of, tmp_path):
    chapter, (mine, twin) = import_module(f"stylerec.chapters.{name[3:]}"), TWINS[name]
    given = small.get(name, {}) | {"models": f"{MINE}:{mine}", "export_model": mine, "n_seeds": 1}
    prepared = chapter.prepare(shop, settings_of(name, output_dir=str(tmp_path), **given))
    compared = chapter.compare(
        prepared, results := Results(), *[["popularity", "ease"]] * (name[1] == "6")
    )

    keys = [key for key in results.runs if key[1] == mine]
    for dataset, _, setting, metric in keys:
        found, wanted = (results.runs[dataset, model, setting, metric] for model in (mine, twin))
        assert found == pytest.approx(wanted, abs=1e-5)
    best = results.contests["shop"].best
    hers, theirs = (results.runs["shop", model, "", chapter.METRIC] for model in (mine, best))
    gap = results.get("shop", mine, chapter.METRIC, f"minus {best}")
    assert best != mine and gap.value == pytest.approx(hers.mean() - theirs.mean())

    scores = chapter.validate(prepared)
    if twin in scores:
        assert scores[mine] == pytest.approx(scores[twin])
    else:  # chapter 2, where lower wins
        targets, shares = prepared.split.validation.targets, np.exp(compared[twin][0][0])
        assert scores[mine] == pytest.approx(entropy(targets, shares, axis=1).mean())
    assert chapter.cases(prepared, "validation") != results.cases["shop"]

    def export():
        return chapter.export(prepared, *[compared] * (name[1] in "356"))

    made = export()
    assert (made.name, made.is_saved) == (mine, False)
    assert [file.name for file in tmp_path.iterdir()] == [made.file]
    if name == "02_personas":
        shares, targets = made.table.set_index("item_id"), pictures.all_targets(shop)
        assert len(shares) == 120 and np.allclose(shares, (targets.sum() + 1 / 8) / 121)
    else:
        prepared.settings.export_model = twin
        pd.testing.assert_frame_equal(*(m.table.drop(columns="score") for m in (made, export())))


def test_validation_names_the_best_and_each_seed_gets_a_run(shop, settings_of, capsys):
    class Seeded:
        def __init__(self, seed):
            seeds.append(seed)

        def fit(self, clicks, validation):
            assert validation.hidden.nnz == baskets.validation.hidden.nnz

        def score(self, histories):
            return np.zeros(histories.shape)

    seeds, baskets = [], dpp.prepare(shop, settings_of("6", seed=4, n_seeds=2))
    dpp.compare(baskets, results := Results(), ["popularity", "co-occurrence"])
    before = results.frame()
    assert results.get("shop", "co-occurrence", "mpr") > results.get("shop", "popularity", "mpr")
    results.contests["shop"].on_validation = lambda: {"popularity": 2, "co-occurrence": 1}
    yours.enter(results, Seeded)
    assert seeds == [4, 5] and "Seeded loses to popularity" in capsys.readouterr().out
    pd.testing.assert_frame_equal(results.frame(), before)


def test_an_exercise_waits_for_its_stub_and_steps_aside_from_a_large_shop(
    shop, settings_of, capsys
):
    class Stub:
        def fit(self, clicks):
            raise NotImplementedError

        score = fit

    dpp.compare(dpp.prepare(shop, settings_of("6")), results := Results(), ["popularity"])
    yours.enter(results, Stub)
    yours.enter(results, Stub, most_items=119)
    waits, steps_aside = capsys.readouterr().out.splitlines()
    assert "once the exercise" in waits and "steps aside" in steps_aside


def test_her_model_is_judged_on_validation_as_the_books_are(shop, settings_of):
    prepared = baselines.prepare(shop, settings_of("1", models=f"{MINE}:Sales"))
    assert prepared.own["Sales"].ndcg == baselines.choose(prepared)["popularity"].ndcg > 0


def test_a_model_with_no_rank_is_fitted_once_for_all_ranks(
    shop, settings_of, tmp_path, monkeypatch
):
    monkeypatch.setenv("STYLEREC_RESULTS_CACHE", str(tmp_path))
    for rank in (10, 20):
        basket_models.fit_named(
            dpp.prepare(shop, settings_of("6", rank=rank, steps=2)), "dpp-full-rank"
        )
    assert len(list(tmp_path.iterdir())) == 1
