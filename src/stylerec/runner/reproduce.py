"""Holds a new run's metrics to the published ones."""

from pathlib import Path

import pandas as pd

from stylerec.evaluation.results import KEY

ROUNDING = 1e-5  # metrics.csv keeps six significant digits


def compare_metrics(published: Path, new: Path) -> pd.DataFrame:
    """Each metric beside the published one. `ok` is false if it left the interval or is absent."""
    old, now = (
        pd.read_csv(folder / "metrics.csv", dtype=dict.fromkeys(KEY, str), keep_default_na=False)
        for folder in (published, new)
    )
    both = old.merge(now[[*KEY, "value"]].rename(columns={"value": "now"}), "outer", on=KEY)
    slack = ROUNDING * both["value"].abs()
    ok = both["now"].between(both["low"] - slack, both["high"] + slack)
    return both.rename(columns={"value": "published"}).assign(ok=ok)
