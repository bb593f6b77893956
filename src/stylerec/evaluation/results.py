"""Collects a chapter's test results and verdicts, and writes them as CSV."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from stylerec.evaluation.intervals import Estimate, mean, paired_difference, paired_lift
from stylerec.evaluation.ranking import Ranks, ndcg, recall
from stylerec.files import replacing
from stylerec.ownership import mark

KEY = ["dataset", "model", "setting", "metric"]


def judge(found: Estimate, claimed: float, tolerance: float = 0) -> str:
    """The verdict on a claimed gain. A claim with no size, "it is better", has `claimed` 0.

    "It is no worse" also has a `tolerance`: the largest loss that counts as none.
    """
    if found.high < claimed - tolerance or found.high <= -tolerance:
        return "not reproduced"
    return "reproduced" if found.low > -tolerance else "inconclusive"


class Results:
    """Test results by data set, model, setting and metric."""

    def __init__(self, data: str = "") -> None:
        self.data = data  # the run's parameter
        self.estimates: dict[tuple[str, str, str, str], Estimate] = {}
        self.runs: dict[tuple[str, str, str, str], np.ndarray] = {}
        self.verdicts: dict[tuple[str, str], tuple[float, float, float, float, str]] = {}

    def add(self, dataset: str, model: str, metric: str, runs: object, setting: str = "") -> None:
        """Record one value per test case, or a list of such arrays, one per seed.

        Each case is averaged over the seeds, and the interval is over the cases.
        """
        key = (dataset, model, setting, metric)
        self.runs[key] = np.atleast_2d(np.asarray(runs, dtype=float))
        self.estimates[key] = mean(self.runs[key].mean(axis=0))

    def add_rankings(
        self,
        dataset: str,
        model: str,
        runs: list[Ranks],
        setting: str = "",
        ks: Collection[int] = (20, 50),
    ) -> None:
        """Record NDCG and recall at each k, from each seed's ranks."""
        for metric in (ndcg, recall):
            for k in sorted(ks):
                found = [metric(ranks, k) for ranks in runs]
                self.add(dataset, model, f"{metric.__name__}@{k}", found, setting)

    def put(
        self, dataset: str, model: str, metric: str, found: Estimate, setting: str = ""
    ) -> None:
        """Record a figure that is not a plain mean over cases."""
        self.estimates[dataset, model, setting, metric] = found

    def get(self, dataset: str, model: str, metric: str, setting: str = "") -> Estimate:
        return self.estimates[dataset, model, setting, metric]

    def difference(
        self, dataset: str, model: str, rival: str, metric: str, setting: str = ""
    ) -> Estimate:
        """`model` minus `rival` on the same cases. It joins the results too."""
        found = paired_difference(*self._pair(dataset, model, rival, metric, setting))
        self.put(dataset, model, metric, found, f"{setting} minus {rival}".strip())
        return found

    def lift(
        self, dataset: str, model: str, rival: str, metric: str, setting: str = ""
    ) -> Estimate:
        """`model` over `rival`, minus 1, on the same cases. It joins the results too."""
        found = paired_lift(*self._pair(dataset, model, rival, metric, setting))
        self.put(dataset, model, metric, found, f"{setting} lift over {rival}".strip())
        return found

    def frame(self, dataset: str | None = None, setting: str | None = None) -> pd.DataFrame:
        """The rows of metrics.csv, or those of one data set or setting."""
        rows = [
            (*key, *found)
            for key, found in self.estimates.items()
            if dataset in (None, key[0]) and setting in (None, key[2])
        ]
        return pd.DataFrame(rows, columns=[*KEY, *Estimate._fields])

    def save(self, output_dir: str | Path) -> None:
        """Write metrics.csv and verdicts.csv."""
        verdicts = pd.DataFrame(
            [(*key, *row) for key, row in self.verdicts.items()],
            columns=["dataset", "claim", "claimed", *Estimate._fields, "verdict"],
        )
        for name, table in (("metrics.csv", self.frame()), ("verdicts.csv", verdicts)):
            with replacing(Path(output_dir) / name) as scratch:
                table.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")
        if self.data:
            mark(Path(output_dir), self.data)

    def _pair(
        self, dataset: str, model: str, rival: str, metric: str, setting: str
    ) -> list[np.ndarray]:
        return [self.runs[dataset, name, setting, metric].mean(axis=0) for name in (model, rival)]
