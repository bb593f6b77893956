"""`stylerec sweep`, on a class whose best setting is planted, and which logs each of its fits."""

import os
import shutil
import sys
from collections import Counter
from itertools import combinations, product
from pathlib import Path

import pandas as pd
import pytest
from distributed import LocalCluster
from hypothesis import given
from hypothesis import strategies as st

from stylerec.book.runner.cli import main
from stylerec.book.runner.grid import DIED, outcomes, waves, workers
from stylerec.book.sweeps import Sweep
from stylerec.chapters.points import Outcome

PLANTED = """
import os
from her_helper import SCALE

class Mine:
    def __init__(self, sign=1, mood="fine"):
        self.sign, self.mood = sign, mood

    def fit(self, clicks):
        with open("fits.log", "a") as log:
            print(self.sign, self.mood, clicks.matrix.nnz, os.getpid(), file=log)
        assert self.mood != "broken", "it broke"
        if self.mood == "dead":
            os._exit(1)
        if self.mood == "slow" and not os.path.exists("patience"):
            raise KeyboardInterrupt
        self.together = SCALE * self.sign * (clicks.matrix.T @ clicks.matrix).toarray()

    def score(self, histories):
        return histories @ self.together
"""
OUT = Path("outputs/01_baselines_sweep")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, shop_folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.path", [*sys.path])
    shutil.copytree(shop_folder, "shop")
    Path("mine.py").write_text(f"{PLANTED}# {tmp_path}")  # so that no test finds another's points
    Path("her_helper.py").write_text("SCALE = 1")
    yield
    Path("her_helper.py").unlink()


def sweep(words):
    main(f"sweep 1 -p data shop -p n_seeds 1 -p models mine.py:Mine {words}".split())
    return table()


def table():
    return pd.read_csv(OUT / "sweep.csv")


def local_cluster():
    """One worker with one thread, on loopback."""
    scheduler = {"dashboard_address": "127.0.0.1:0", "allowed_failures": 0}
    where = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None}
    return LocalCluster(n_workers=1, threads_per_worker=1, scheduler_kwargs=scheduler, **where)


def fits():
    """Those since the last call."""
    log = pd.read_csv("fits.log", sep=" ", names=["sign", "mood", "n_clicks", "process"])
    Path("fits.log").unlink()
    return log


def test_the_planted_best_is_chosen_and_no_other_point_meets_the_test(capsys):
    found = sweep("--over Mine.sign 0,-1,1")
    mine = found.query("model == 'Mine'").set_index("Mine.sign")
    assert mine["chosen"].to_dict() == {0: False, -1: False, 1: True}
    assert mine["validation"].idxmax() == 1
    for column in ("test", "low", "high"):
        assert found[column].notna().equals(found["chosen"])
    log = fits()  # the test's fit is the one that has the validation period's clicks too
    assert log[log["n_clicks"] > log["n_clicks"].min()]["sign"].tolist() == [1]
    metrics = pd.read_csv(OUT / "metrics.csv").query("setting.isna() and metric == 'ndcg@20'")
    assert metrics.set_index("model")["value"]["Mine"] == mine["test"][1] != mine["validation"][1]
    assert (OUT / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert "-p models 'mine.py:Mine(sign=1)'" in capsys.readouterr().out


def test_an_interrupted_sweep_resumes_until_her_code_or_the_data_changes():
    words = "--over Mine.mood fine,good,slow"
    with pytest.raises(SystemExit, match="interrupted"):
        sweep(words)
    assert fits()["mood"].tolist() == ["fine", "good", "slow"] and not any(OUT.iterdir())

    def scored_again():
        found, log = sweep(words), fits()
        hers = found.query("model == 'Mine'")["validation"]
        return {"good", "slow"} & set(log["mood"]), hers.max()

    Path("patience").touch()
    again, before = scored_again()
    assert again == {"slow"}
    Path("her_helper.py").write_text("SCALE = -1")
    again, after = scored_again()
    assert again == {"good", "slow"} and after < before
    rows = Path("shop/interactions.csv").read_text().splitlines(keepends=True)
    Path("shop/interactions.csv").write_text("".join(rows[:-1]))
    assert scored_again()[0] == {"good", "slow"}


def test_in_parallel_a_failure_and_a_death_are_listed_and_the_rest_finish():
    with pytest.raises(SystemExit, match=r"(?s)2 of 4 points failed.*it broke.*process died"):
        sweep("--over Mine.mood fine,broken,dead,good --jobs 2")
    by_mood = table().groupby("Mine.mood")
    assert by_mood["error"].count().to_dict() == {"fine": 0, "good": 0, "broken": 1, "dead": 1}
    assert by_mood["validation"].max().dropna().index.tolist() == ["fine", "good"]


def test_a_dask_cluster_gives_the_same_table():
    words = "--over Mine.sign 0,1 --over Mine.mood fine,good"
    with local_cluster() as cluster:
        there = sweep(f"{words} --scheduler {cluster.scheduler_address}")
    assert fits().groupby("process").size().sort_values().tolist() == [2, 4]  # here, and there
    Path("mine.py").write_text(Path("mine.py").read_text() + " again")
    pd.testing.assert_frame_equal(sweep(words), there)
    assert len(there.query("model == 'Mine'").groupby(["Mine.sign", "Mine.mood"])) == 4


def test_a_point_that_kills_a_dask_worker_is_listed_and_the_rest_finish():
    def work(code):
        return os._exit(1) if code else "done"

    with local_cluster() as cluster, workers(1, cluster.scheduler_address) as deaths:
        found = dict(outcomes(work, {(0,): 0, (1,): 1, (2,): 0}, deaths))
    assert found == {(0,): "done", (1,): Outcome(error=DIED), (2,): "done"}


def test_points_with_different_validation_cases_are_not_ranked(capsys):
    clicks = pd.read_csv("shop/interactions.csv")  # with no times, the seed decides the split
    clicks[["user_id", "item_id"]].to_csv("shop/interactions.csv", index=False)
    sweep("--over Mine.sign 1")
    found = sweep("--over seed 0,1")
    assert not found["chosen"].any() and found["test"].isna().all()
    assert "different validation cases" in capsys.readouterr().out
    assert not (OUT / "metrics.csv").exists()


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--over n_carousel 1,2", "Did you mean n_carousels"),
        ("--over n_carousels 1,many", "must be a whole number"),
        ("--over Mine.sing 1,2", "Mine cannot be made"),
        ("--over Min.sign 1,2", "Did you mean Mine"),
        ("--over ks 5,10", "does not change"),
        ("--over seed 1,2 -p seed 3", "also set with -p"),
        ("--over seed 1 --jobs 0", "1 or more"),
        (" ".join(f"--over Mine.{n} 0,1,2,3" for n in "abcde"), "1,024 points"),
        ("--over Mine.mood broken", "Every point failed"),
    ],
)
def test_a_slip_is_refused(words, said):
    with pytest.raises(SystemExit, match=said):
        sweep(words)
    assert not (OUT / "sweep.csv").exists()


def test_a_shops_sweep_is_not_replaced_by_one_on_other_data():
    before = sweep("--over Mine.sign 1")
    with pytest.raises(SystemExit, match="results of the folder shop"):
        main(["sweep", "1", "--preset", "demo", "--over", "seed", "1"])
    pd.testing.assert_frame_equal(table(), before)


@given(sizes=st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_no_two_points_of_a_wave_are_the_first_to_need_one_step(sizes):
    points = list(product(*map(range, sizes)))
    assert sorted(point for wave in waves(points) for point in wave) == points
    for count in range(len(sizes) + 1):
        for names in combinations(range(len(sizes)), count):  # what some step depends on
            done = set()
            for wave in waves(points):
                needed = Counter(tuple(point[n] for n in names) for point in wave)
                assert all(times == 1 for step, times in needed.items() if step not in done)
                done |= set(needed)


def test_a_model_that_never_moves_does_not_choose_and_lower_kl_wins():
    def best(metric, **models):
        points = zip(*models.values(), strict=True)
        found = {(n,): Outcome(dict(zip(models, its, strict=True))) for n, its in enumerate(points)}
        return Sweep(["n"], {(-1,): Outcome(error="it broke")} | found, metric).best

    models = {"steady": [9, 9, 9], "a": [1, 3, 2], "b": [2, 2, 0]}
    assert best("mpr", **models) == ((1,), "a") and best("kl", **models) == ((2,), "b")
    assert best("mpr", steady=[9, 9]) == ((0,), "steady")
