"""Holds a new run's metrics and verdicts to the published ones."""

from pathlib import Path

import pandas as pd

from stylerec.chapters.results import KEY

ROUNDING = 1e-5  # metrics.csv keeps six significant digits


def compare_metrics(published: Path, new: Path) -> pd.DataFrame:
    """Each metric beside the published one. `ok` is false if it left the interval or is absent."""
    both = _side_by_side(published, new, "metrics.csv", KEY, "value")
    slack = ROUNDING * both["published"].abs()
    return both.assign(ok=both["now"].between(both["low"] - slack, both["high"] + slack))


def changed_verdicts(published: Path, new: Path) -> pd.DataFrame:
    """The claims whose outcome is another, or which one of the runs lacks."""
    both = _side_by_side(published, new, "verdicts.csv", ["dataset", "claim"], "verdict")
    return both.loc[both["published"] != both["now"], ["dataset", "claim", "published", "now"]]


def _side_by_side(
    published: Path, new: Path, file: str, key: list[str], column: str
) -> pd.DataFrame:
    old, now = (
        pd.read_csv(folder / file, dtype=dict.fromkeys(key, str), keep_default_na=False)
        for folder in (published, new)
    )
    now = now[[*key, column]].rename(columns={column: "now"})
    return old.rename(columns={column: "published"}).merge(now, "outer", on=key)
