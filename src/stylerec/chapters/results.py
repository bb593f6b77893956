"""Collects a chapter's test results and verdicts, and writes them as CSV."""

from collections.abc import Collection
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from stylerec.chapters import Settings
from stylerec.chapters.ownership import mark
from stylerec.chapters.runs import Record, save_run
from stylerec.evaluation.intervals import Estimate, mean, paired_difference, paired_lift
from stylerec.evaluation.ranking import Ranks, ndcg, recall
from stylerec.evaluation.verdicts import Verdict
from stylerec.files import replacing

if TYPE_CHECKING:
    from stylerec.chapters.own import Contest

type Key = tuple[str, str, str, str]

KEY = ["dataset", "model", "setting", "metric"]
LOWER_WINS = ("kl",)


class Results:
    """Test results by data set, model, setting and metric."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings  # of the run
        self.estimates: dict[Key, Estimate] = {}
        self.runs: dict[Key, np.ndarray] = {}
        self.rivals: dict[Key, tuple[str, str]] = {}  # of a difference: its setting, and from whom
        self.verdicts: dict[tuple[str, str], Verdict] = {}
        self.contests: dict[str, Contest] = {}  # by data set: what a reader's own model can enter
        self.cases: dict[str, str] = {}  # by data set: a digest of the cases of the setting ""
        self.sources: dict[str, str] = {}  # a digest of each file behind the reader's models

    def copy(self) -> Results:
        """What is added to it leaves these results alone."""
        other = Results()
        vars(other).update({name: copy(value) for name, value in vars(self).items()})
        return other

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
        self,
        dataset: str,
        model: str,
        metric: str,
        found: Estimate,
        setting: str = "",
        minus: str = "",
    ) -> None:
        """Record a figure that is not a plain mean over cases, or its difference from a rival's."""
        key = (dataset, model, f"{setting} minus {minus}".strip() if minus else setting, metric)
        self.estimates[key] = found
        if minus:
            self.rivals[key] = (setting, minus)

    def get(self, dataset: str, model: str, metric: str, setting: str = "") -> Estimate:
        return self.estimates[dataset, model, setting, metric]

    def difference(
        self, dataset: str, model: str, rival: str, metric: str, setting: str = ""
    ) -> Estimate:
        """`model` minus `rival` on the same cases. It joins the results too."""
        found = paired_difference(*self._pair(dataset, model, rival, metric, setting))
        self.put(dataset, model, metric, found, setting, minus=rival)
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

    def differences(self, dataset: str | None = None, setting: str | None = None) -> pd.DataFrame:
        """The paired differences alone. Their `setting` is the one compared in, beside a `rival`."""
        rows = [
            (key[0], key[1], own, key[3], *self.estimates[key], rival)
            for key, (own, rival) in self.rivals.items()
            if dataset in (None, key[0]) and setting in (None, own)
        ]
        return pd.DataFrame(rows, columns=[*KEY, *Estimate._fields, "rival"])

    def save(self, output_dir: str | Path) -> None:
        """Write metrics.csv and verdicts.csv, and what `stylerec compare` needs."""
        verdicts = pd.DataFrame(list(self.verdicts.values()), columns=Verdict._fields)
        for name, table in (("metrics.csv", self.frame()), ("verdicts.csv", verdicts)):
            with replacing(Path(output_dir) / name) as scratch:
                table.to_csv(scratch, index=False, float_format="%.6g", lineterminator="\n")
        if self.settings:
            scores = {(d, m, k): v.mean(axis=0) for (d, m, s, k), v in self.runs.items() if not s}
            cases = {dataset: self.cases.get(dataset, "") for dataset, _, _ in scores}
            save_run(Path(output_dir), Record.of(self.settings, cases, self.sources), scores)
            mark(Path(output_dir), self.settings.data)

    def _pair(
        self, dataset: str, model: str, rival: str, metric: str, setting: str
    ) -> list[np.ndarray]:
        return [self.runs[dataset, name, setting, metric].mean(axis=0) for name in (model, rival)]
