"""Runs each chapter on a very large folder, and records its time and peak memory. Linux only."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import shops
from transformers import AutoModel, AutoTokenizer

from stylerec.data import write_folder

RESULTS = Path(__file__).parents[2] / "book" / "results" / "scale.csv"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
RUNS = {  # the folder in words, the folder, and the parameters beside n_seeds 1
    "1": (
        "43,390 users, 36,650 items, 4 million rows",
        (shops.clicks, 43_390, 36_650, 4_000_000),
        "",
    ),
    "2": (
        "28,190 rated pictures",
        (shops.pictures, 28_190),
        "n_train 6450 n_validation 1740 n_test 20000 picture_size 32",
    ),
    "3": (
        "177,415 users, 40,926 items, 11 million rows",
        (shops.clicks, 177_415, 40_926, 11_000_000),
        "epochs 1 export_model scr",
    ),
    "4": (
        "176,020 users, 9,234 items, 7.6 million rows",
        (shops.clicks, 176_020, 9_234, 7_600_000),
        "epochs 1",
    ),
    "5": (
        "161,120 requests, and as many items",
        (shops.requests, 161_120),
        "epochs 1 whisper_epochs 1 encoder one-layer",
    ),
    "6": (
        "881,620 baskets, 16,470 items, 9 million rows",
        (shops.baskets, 881_620, 16_470, 9_000_000),
        "",
    ),
    "7": ("8,000 users, 4,000 items, every table", (shops.boutique, 8000, 4000), "picture_size 32"),
}


def measure(arguments, scratch):
    """The seconds, and the largest process's gigabytes."""
    command, started = [Path(sys.executable).with_name("stylerec"), *arguments], time.monotonic()
    cold = os.environ | {"STYLEREC_RESULTS_CACHE": str(scratch / "cache")}
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=scratch, env=cold).pid, 0)
    if status:
        sys.exit(f"stylerec {' '.join(arguments)} failed")
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e9


def run(chapter, scratch):
    size, (make, *numbers), settings = RUNS[chapter]
    write_folder(make(*numbers), scratch / "shop")
    if "one-layer" in settings:
        AutoModel.from_pretrained(ENCODER, num_hidden_layers=1).save_pretrained(
            scratch / "one-layer"
        )
        AutoTokenizer.from_pretrained(ENCODER).save_pretrained(scratch / "one-layer")
    words = f"data shop n_seeds 1 {settings}".split()
    pairs = list(zip(words[::2], words[1::2], strict=True))
    checking, _ = measure(["check", "shop"], scratch)
    seconds, peak = measure(["run", chapter, *(w for p in pairs for w in ("-p", *p))], scratch)
    shown = ", ".join(map(" ".join, pairs[2:]))
    return [size, shown, round(checking), round(seconds / 60, 1), round(peak, 1)]


if __name__ == "__main__":
    table = pd.DataFrame(
        columns=["chapter", "folder", "parameters", "check_s", "minutes", "peak_gb"]
    )
    table = (
        (pd.read_csv(RESULTS) if RESULTS.exists() else table).set_index("chapter").astype(object)
    )
    for chapter in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            table.loc[int(chapter)] = run(chapter, Path(scratch))
        table.sort_index().to_csv(RESULTS)
        print(table.loc[int(chapter)].tolist(), flush=True)
