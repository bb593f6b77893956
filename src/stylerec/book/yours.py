"""What a page shows of a reader's own models."""

from math import inf
from typing import Any

from stylerec.book import page, plots
from stylerec.chapters import entries
from stylerec.chapters.results import LOWER_WINS, Results
from stylerec.errors import StyleRecError


def show(results: Results) -> None:
    """Set those of the `models` parameter, if there are any, beside all the book's."""
    for dataset, contest in results.contests.items():
        if names := entries.names(contest.prepared.settings):
            page.figure(
                plots.intervals(results.frame(dataset, ""), [contest.metric], names),
                f"The test of {dataset}, with your own in bold. Lines are 95% intervals.",
                alt="A dot and an interval for each model, with the value above each dot.",
            )
            judge(results, dataset, names)


def enter(results: Results, kind: type, /, most_items: float = inf, **arguments: Any) -> None:
    """For an exercise: test a class on the first data set, and show the table with it in.

    The chapter's own results stay as they were.
    """
    entry, trial = entries.Entry.of(kind, **arguments), results.copy()
    if not results.contests:
        raise StyleRecError("Run the cell that compares the book's models first.")
    dataset, contest = next(iter(results.contests.items()))
    if len(contest.prepared.shop.item_ids) > most_items:
        return page.say(f"{entry.name} steps aside, since {dataset} has over {most_items:,} items.")
    try:
        contest.enter(entry, trial)
    except StyleRecError as error:
        if not isinstance(error.__cause__, NotImplementedError):
            raise
        return page.say(f"{entry.name} will join the table once the exercise above is done.")
    rows = trial.frame(dataset, "").query("metric == @contest.metric")
    page.results_table(rows.sort_values("value", ascending=contest.metric in LOWER_WINS))
    judge(trial, dataset, [entry.name])


def judge(results: Results, dataset: str, names: list[str]) -> None:
    """Say how each stands against the book's best."""
    best, metric = results.contests[dataset].best, results.contests[dataset].metric
    gaps = {name: results.get(dataset, name, metric, f"minus {best}") for name in names}
    page.say(
        f"On {dataset}, the book's best on validation is {best}.",
        *(
            page.compare(n, best, metric, gap, metric in LOWER_WINS, "+.4f")
            for n, gap in gaps.items()
        ),
    )
