"""Times what a shop calls, from reading its folder to one row of its storefront."""

import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.data import read_folder, write_folder
from stylerec.data.boutique import simulate
from stylerec.saving import load_model

RESULTS = Path(__file__).parents[2] / "book" / "results" / "calls.csv"
SIZES = {"small_s": (300, 600), "large_s": (3000, 6000)}  # items, and users


def median(call, rounds=21):
    """The call is given the number of its round, so that no two need ask the same."""
    seconds = []
    for number in range(rounds):
        started = time.perf_counter()
        call(number)
        seconds.append(time.perf_counter() - started)
    return np.median(seconds)


def measure(n_items, n_users, scratch):
    shop = simulate(seed=11, n_items=n_items, n_users=n_users).shop
    write_folder(shop, folder := scratch / "shop")
    users, items, fresh = shop["interactions"]["user_id"].unique(), shop.item_ids, count()
    requests = shop["requests"]["request"].tolist()

    def request(number):  # a search remembers the requests that it has seen
        return f"{requests[number]} {next(fresh)}"

    def command(*words):
        program = Path(sys.executable).with_name("stylerec")
        return median(lambda _: subprocess.run([program, *words], cwd=scratch, check=True), 1)

    yield "`read_folder`", median(lambda _: read_folder(folder), 3)
    yield "`stylerec check`", command("check", "shop")
    yield "`stylerec report`", command("report", "shop", "-p", "picture_size", "32")
    saved = scratch / "outputs" / "report"
    for name, chapter in (("lists", "01_baselines"), ("the storefront", "07_storefront")):
        yield f"`load_model`: {name}", median(lambda _, at=saved / chapter: load_model(at), 3)
    lists, search, store = (
        load_model(saved / n) for n in ("01_baselines", "05_whisper", "07_storefront")
    )
    yield "one user's list", median(lambda n: lists.recommend([users[n]]))
    yield "one cart", median(lambda n: store.complete(items[n : n + 2]))
    yield "a search's first request", median(lambda n: search.find([request(n)]), 1)
    yield "each later request", median(lambda n: search.find([request(n)]))
    yield "one storefront row", median(lambda n: store.recommend([users[n]]))
    yield "one with a request", median(lambda n: store.recommend([users[n]], request=request(n)))


if __name__ == "__main__":
    found = {}
    for column, size in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch:
            found[column] = dict(measure(*size, Path(scratch)))
        print(found[column], flush=True)
    pd.DataFrame(found).rename_axis("call").to_csv(RESULTS, float_format="%.3g")
