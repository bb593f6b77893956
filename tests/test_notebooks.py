"""Every notebook through papermill on the boutique, as the demo runs it but smaller still."""

import fnmatch
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import papermill
import pytest

from stylerec.book.runner.project import Project
from stylerec.data import read_folder, write_folder
from stylerec.saving import load_model
from stylerec.whisper.study import FINE_TUNING

PROJECT = Project(Path(__file__).parents[1])
# On planted tastes, the first model must beat the second: (metric, winner, loser[, setting]).
MUST_WIN = {
    "00_start": ("ndcg@10", "ease", "popularity"),
    "01_baselines": ("ndcg@20", "ials", "popularity"),
    "01_baselines_further": ("ndcg@20", "ours", "popularity"),
    "02_personas": ("top1", "vgg11-kl", "prior"),
    "02_personas_further": ("top1", "pixels-kl-best", "prior"),
    "03_scr": ("ndcg@20", "scr", "popularity"),
    "03_scr_further": ("style-auc", "scr-gaussian", 0.6),
    "04_injection": ("presence", "ours", "plain"),
    "04_injection_further": ("presence", "steered", "plain"),
    "05_whisper": ("recall@10", "whisper-lite", "zero-shot"),
    "05_whisper_further": ("recall@10", "ours", "whisper-lite, 60% noise"),
    "06_dpp": ("mpr", "dpp-bayes", 55),
    "06_dpp_further": ("mpr", "mixture", 60, "16 components"),
    "07_storefront": ("PICKS", "storefront", "best-sellers"),
}


EXPORTS = {  # each file, and its rows for the boutique
    "01_baselines": ("recommendations.csv", 800 * 20),
    "02_personas": ("personas.csv", 400),
    "03_scr": ("recommendations.csv", 800 * 20),
    "04_injection": ("injected.csv", 800 * 8 * 20),
    "05_whisper": ("matches.csv", 3 * 10),
    "06_dpp": ("completions.csv", 3 * 10),
}
NOT_BY_DEFAULT = {"section-popularity", "rerank-text", "rerank-trained", "steered", *FINE_TUNING}
NOT_BY_DEFAULT |= {"associative", "poisson", "ndpp"}
SAVED_MODELS = PROJECT.root / "book" / "appendix" / "saved-models.md"


@pytest.fixture(autouse=True)
def deprecations_are_shown(monkeypatch):
    """A kernel hides those that come from the library. Shown, they fail `execute`."""
    monkeypatch.setenv("PYTHONWARNINGS", "default::DeprecationWarning")


def execute(name, folder, **overrides):
    (chapter,) = PROJECT.chapters([name])
    settings = PROJECT.settings([chapter], "demo", {})[chapter] | overrides
    notebook = papermill.execute_notebook(
        chapter.pair[1], folder / "out.ipynb", settings, cwd=folder, progress_bar=False
    )
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [o.text for o in outputs if o.get("name") == "stderr" and "Warning" in o.text]
    said = " ".join(o.data["text/plain"] for o in outputs if "text/html" in o.get("data", {}))
    assert "nan" not in said.replace("%", " ").replace(".", " ").split()
    metrics = pd.read_csv(folder / "outputs" / name / "metrics.csv", keep_default_na=False)
    assert np.isfinite(metrics[["value", "low", "high"]].astype(float)).all(axis=None)
    return metrics, said


@pytest.fixture(scope="module")
def own_shop(tmp_path_factory):
    """A small folder as a user might bring it: votes for ratings, no times, no stock."""
    from stylerec.data.boutique import simulate

    made = simulate(seed=3, n_items=120, n_users=250)
    counts = np.random.default_rng(0).multinomial(25, made.item_mix)
    votes = pd.DataFrame(counts, made.item_mix.index.rename("item_id"), made.item_mix.columns)
    tables = made.shop.tables | {"votes": votes.reset_index()}
    tables["interactions"] = tables["interactions"][["user_id", "item_id"]]
    tables["items"] = tables["items"].drop(columns="available")
    tables["items"]["title"] += " <b>50% off</b> $5 $6"
    write_folder(
        replace(made.shop, tables=tables), folder := tmp_path_factory.mktemp("a") / "my shop"
    )
    return folder


@pytest.fixture(scope="module")
def small(save_encoder, tiny_dinov2):
    """What each notebook needs in order to run quickly, with no model from the hub."""
    dinov2 = tiny_dinov2
    pictures = {"picture_size": 28, "epochs": 20}
    texts = {"encoder": str(save_encoder("bert"))}
    return {
        "02_personas": pictures | {"backbone": str(dinov2)},
        "02_personas_further": pictures
        | {"backbones": str(dinov2), "other_picture_size": 28, "unfrozen_epochs": 1},
        "03_scr": {"epochs": 4},
        "03_scr_further": {"epochs": 1, "n_trees": 5},
        "04_injection": {"epochs": 4},
        "04_injection_further": {"epochs": 4},
        "05_whisper": texts,
        "05_whisper_further": texts
        | {"epochs": 3, "slow_trials": "yes", "whisper_encoder": str(save_encoder("xlnet"))},
        "07_storefront": texts
        | {
            "backbone": str(dinov2),
            "picture_size": 28,
            "epochs": 4,
            "steps": 30,
            "smallest_gain": 0.1,
        },
        "06_dpp": {"steps": 150, "n_samples": 6},
        "06_dpp_further": {"steps": 100, "n_samples": 4},
    }


@pytest.mark.parametrize("name", [chapter.name for chapter in PROJECT.chapters()])
def test_a_notebook_recovers_the_planted_truth(name, tmp_path, small, own_shop, monkeypatch):
    settings = small.get(name, {}) | {"data": f"boutique,{own_shop}"}
    if name == "02_personas":  # the in-house VGG11, which a folder cannot have
        settings = {"epochs": 20}
    if name == "07_storefront":  # its lesson is slow, so this one run takes a bare folder too
        (bare := tmp_path / "bare").mkdir()
        pd.read_csv(own_shop / "items.csv")[["item_id"]].to_csv(bare / "items.csv", index=False)
        settings["data"] = f"{own_shop},{bare},boutique"
    metrics, said = execute(name, tmp_path, **settings)
    if name == "07_storefront":
        assert "A page of bare, with 6 items" in said and "Completing carts: left out" in said
        assert load_model(tmp_path / "outputs" / name).items.equals(read_folder(own_shop).item_ids)
    takes_one = name in ("02_personas", "04_injection_further", "07_storefront")
    assert set(metrics["dataset"]) == ({"boutique"} if takes_one else {"boutique", "my shop"})
    assert "simulated" in said and "Verdict: reproduced" not in said
    metric, winner, loser, setting = (*MUST_WIN[name], "")[:4]
    headline = metrics[(metrics["dataset"] == "boutique") & (metrics["setting"] == setting)]
    headline = headline.set_index(["metric", "model"])
    floor = headline.loc[(metric, loser), "value"] if isinstance(loser, str) else loser
    assert headline.loc[(metric, winner), "low"] > floor
    if name in EXPORTS:
        written = tmp_path / "outputs" / name
        (chapter,) = PROJECT.chapters([name])
        for choice in set(chapter.parameters["export_model"].choices) - NOT_BY_DEFAULT:
            assert fnmatch.filter(metrics["model"], choice), choice
        assert len(pd.read_csv(written / EXPORTS[name][0])) == EXPORTS[name][1]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my-shop").symlink_to(own_shop)
    for code in re.findall(r"```python\n(.*?)```", SAVED_MODELS.read_text(), re.S):
        if re.search(rf'load_model\("outputs/{name}\b', code):  # this chapter's example
            exec(code, {})


def test_a_folders_votes_get_a_panel(tmp_path, small, own_shop):
    metrics, said = execute("02_personas", tmp_path, **small["02_personas"], data=str(own_shop))
    assert "panel" in set(metrics["model"]) and str(own_shop) not in said


@pytest.fixture(scope="module")
def awkward_shop(tmp_path_factory, own_shop):
    """Few items, fewer in stock, no descriptions, odd ids, and users at both extremes."""
    shop = read_folder(own_shop)
    ids = dict(zip(shop.item_ids[:40], ["007", "7", "NA", *shop.item_ids[3:40]], strict=True))
    tables = {
        name: table[table["item_id"].isin([*ids, ""])].replace({"item_id": ids})
        for name, table in shop.tables.items()
        if name != "votes"
    }
    items = tables["items"].assign(text="", available=np.arange(40) < 7)
    items.loc[0, "styles"] = "$lonely$ <i>"
    extra = [("everything", item) for item in ids.values()] + [("one", "7"), ("lost", "gone")]
    extra = pd.DataFrame(extra, columns=["user_id", "item_id"])
    tables |= {"items": items, "interactions": pd.concat([tables["interactions"], extra])}
    tables["ratings"] = tables["ratings"].iloc[:, :4]  # two personas
    tables["requests"].loc[-1] = ["=1+1", ""]
    tables["carts"] = pd.DataFrame({"basket_id": "full", "item_id": items["item_id"][1:]})
    pictures = {new: shop.pictures[old] for old, new in ids.items()}
    folder = tmp_path_factory.mktemp("c") / "shop = mine"
    write_folder(replace(shop, tables=tables, pictures=pictures), folder)
    (folder / "images" / "5.png").write_text("broken")
    return folder


@pytest.mark.parametrize("name", EXPORTS)
def test_an_awkward_shop_gets_its_export(name, tmp_path, small, awkward_shop):
    settings = small.get(name, {}) | {"data": str(awkward_shop)}
    settings |= {"ks": "[5,10]"} if name[1] in "1356" else {}
    metrics, said = execute(name, tmp_path, **settings)
    assert "ks" not in settings or metrics["metric"].str.endswith("@5").any()
    found = pd.read_csv(tmp_path / "outputs" / name / EXPORTS[name][0], dtype=str, na_filter=False)
    shop = read_folder(awkward_shop)
    if name == "02_personas":
        assert found["item_id"].tolist() == list(shop.pictures) and "images/5.png" in said
    elif name == "05_whisper":
        assert set(found.query('request == "\'=1+1"')["item_id"]) == set(shop.on_sale)
    elif name == "06_dpp":
        assert found["item_id"].tolist() == ["007"]
    else:  # with seven items on sale, a list is all of those that she has not seen
        seen = shop["interactions"].groupby("user_id")["item_id"].agg(set)
        unseen = {user: set(shop.on_sale) - seen.get(user, set()) for user in shop.users}
        offered = found.groupby("user_id")["item_id"].agg(set).to_dict()
        assert offered == {user: items for user, items in unseen.items() if items}
        assert len(offered["lost"]) == 7 and "the first being 'gone'" in said


@pytest.mark.parametrize(
    ("columns", "vaes"),
    [(["item_id", "title"], {"vae-cf", "scr-no-lp"}), (["item_id"], {"vae-cf"})],
)
def test_a_folder_without_styles_gets_the_models_that_need_none(tmp_path, own_shop, columns, vaes):
    (folder := tmp_path / "bare").mkdir()
    pd.read_csv(own_shop / "items.csv")[columns].to_csv(folder / "items.csv", index=False)
    shutil.copy(own_shop / "interactions.csv", folder)
    metrics, said = execute("03_scr", tmp_path, epochs=1, data=str(folder))
    assert (tmp_path / "outputs" / "03_scr" / "new_arrivals.csv").exists() == ("title" in columns)
    metrics = metrics[metrics["setting"] == ""]
    assert set(metrics["model"]) == {"popularity", "ials", "ease", "ours", "vae-liang", *vaes}
    assert "compares the models that need none" in said


def test_a_method_of_the_companion_can_still_be_exported(tmp_path, own_shop):
    settings = {"epochs": 2, "data": str(own_shop), "export_model": "steered"}
    metrics, _ = execute("04_injection", tmp_path, **settings)
    assert "steered" in set(metrics["model"])
    assert load_model(tmp_path / "outputs" / "04_injection").method == "steered"


def test_a_shop_can_choose_the_large_search(tmp_path, own_shop, small):
    settings = small["05_whisper"] | {"data": str(own_shop), "export_model": "ours-large"}
    metrics, _ = execute("05_whisper", tmp_path, **settings)
    search = load_model(tmp_path / "outputs" / "05_whisper")
    assert "ours-large" in set(metrics["model"]) and "fine-tuned" in search.matcher.parts


def test_a_class_fills_in_the_rating_sheet_and_loads_it_back(tmp_path, own_shop, small):
    settings = small["05_whisper_further"] | {"data": str(own_shop), "n_rated": 4}
    settings["slow_trials"] = "no"
    execute("05_whisper_further", tmp_path, **settings)
    written, sheets = tmp_path / "outputs" / "05_whisper_further", tmp_path / "sheets"
    sheet, key = (pd.read_csv(written / f"rating_{name}.csv") for name in ("sheet", "key"))
    sheet["rating"] = np.where(sheet["list"].isin(key.query("model == 'random'")["list"]), 2, 4)
    sheets.mkdir()
    for rater in "abc":
        sheet.to_csv(sheets / f"{rater}.csv", index=False)
    metrics, _ = execute("05_whisper_further", tmp_path, **settings, ratings=str(sheets))
    found = metrics.query("setting == 'your raters'").groupby("model")["value"].agg(list)
    assert found.to_dict() == {"random": [-1] * 3, "whisper-lite": [1] * 3}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"rnak": 5}, "Did you mean rank"),
        ({"rank": "high"}, "whole number"),
        ({"export_model": "section-popularity"}, "no model for this data"),
    ],
)
def test_bare_papermill_refuses_a_mistake_too(tmp_path, given, message):
    with pytest.raises(papermill.PapermillExecutionError, match=message):
        execute("06_dpp", tmp_path, **given)


@pytest.mark.parametrize("preset", ["book", "demo", "paper"])
def test_every_preset_fits_every_notebook(preset):
    settings = PROJECT.settings(PROJECT.chapters(), preset, {})
    assert any(settings.values()) == (preset != "book")
    for chapter in settings:
        assert {"data", "seed", "n_seeds", "device", "output_dir"} <= chapter.parameters.keys()
        assert all(parameter.comment for parameter in chapter.parameters.values())
