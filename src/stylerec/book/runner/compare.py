"""`stylerec compare`: what differed between two runs, and what that did to each model."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import pandas as pd

from stylerec.book.runner import pages
from stylerec.chapters import runs
from stylerec.chapters.results import LOWER_WINS
from stylerec.errors import StyleRecError, check_name
from stylerec.evaluation.intervals import paired_difference

COLUMNS = ["dataset", "metric", "model A", "model B", "A", "B", "B - A", "low", "high", "better"]


def compare(args: Namespace) -> None:
    """Nothing is printed unless every pair of runs can be compared."""
    said, tables = [], []
    for a, b in matched(args.a.expanduser(), args.b.expanduser()):
        (first, old), (second, new) = runs.load_run(a), runs.load_run(b)
        shared = require_same_cases(a, b, first, second)
        tables.append(table := differences(old, new, shared, args.pair, args.metric))
        said += [f"A is {a}, and B is {b}.", *what_differed(a, b, first, second)]
        for label, own, other in (("A", old, new), ("B", new, old)):
            alone = sorted({key[:2] for key in own} - {key[:2] for key in other})
            if alone and not args.pair:
                names = ", ".join(f"{model} on {dataset}" for dataset, model in alone)
                said.append(
                    f"Only in {label}: {names}. To set two models side by side, use --pair."
                )
        said += ["", table.to_string(index=False, float_format="{:z.4f}".format), ""]
    print(*said, "low and high are the 95% interval of B - A, over the same test cases.", sep="\n")
    if args.out:
        from stylerec.chapters.exports import write_csv  # imports torch, which takes seconds

        if args.out.exists() and not args.out.read_bytes().startswith(b"dataset,metric,model A,"):
            raise StyleRecError(f"{args.out} is not from compare, and would be lost. Name another.")
        write_csv(tables, args.out)


def matched(a: Path, b: Path) -> list[tuple[Path, Path]]:
    """Two runs; or the runs of the same name, from two folders that were given as --out."""
    for folder in (a, b):
        if not any([*folder.glob(runs.RECORD), *folder.glob(f"*/{runs.RECORD}")]):
            raise StyleRecError(
                f"{folder} holds no {runs.RECORD}. Name a folder that a run wrote, such as "
                "outputs/06_dpp. Published results keep no scores for single cases."
            )
    if (a / runs.RECORD).exists() and (b / runs.RECORD).exists():
        return [(a, b)]
    first, second = (
        {
            file.parent.name: file.parent
            for file in [*f.glob(runs.RECORD), *f.glob(f"*/{runs.RECORD}")]
        }
        for f in (a, b)
    )
    if not (names := sorted(first.keys() & second.keys())):
        raise StyleRecError(f"{a} and {b} have no chapter in common.")
    return [(first[name], second[name]) for name in names]


def require_same_cases(a: Path, b: Path, first: runs.Record, second: runs.Record) -> dict[str, str]:
    """A's name for each data set that both tested on, with B's: a folder may have been renamed."""
    by_cases = {digest: name for name, digest in second.cases.items()}
    shared = {name: name for name in first.cases if name in second.cases}
    other = [name for name in shared if first.cases[name] != second.cases[name]]
    shared = {n: by_cases[d] for n, d in first.cases.items() if d in by_cases} | shared
    if other or not shared:
        problem = f"{a} and {b} have different test cases, so their scores cannot be paired."
        raise StyleRecError("\n".join([problem, *what_differed(a, b, first, second)]))
    return shared


def what_differed(a: Path, b: Path, first: runs.Record, second: runs.Record) -> Iterator[str]:
    old, new = _notebook(a), _notebook(b)
    notebooks = [{"the notebook": code} if old and new else {} for code in (old, new)]
    changes = {
        "Parameters": _changes(first.parameters, second.parameters, with_values=True),
        "Data": _changes(first.data, second.data),
        "Code": _changes(first.code | notebooks[0], second.code | notebooks[1]),
        "Versions": _changes(first.versions, second.versions, with_values=True),
    }
    return (f"  {what}: {'; '.join(found) or 'the same'}" for what, found in changes.items())


def _changes(
    a: Mapping[str, object], b: Mapping[str, object], with_values: bool = False
) -> list[str]:
    def change(name: str) -> str:
        if name not in a or name not in b:
            return f"{name} is only in {'A' if name in a else 'B'}"
        return f"{name} {a[name]!r} -> {b[name]!r}" if with_values else f"{name} changed"

    return [change(name) for name in {**a, **b} if a.get(name) != b.get(name)]


def _notebook(folder: Path) -> list[str]:
    """The code in the page that `stylerec run` leaves, if it is there."""
    page = folder / f"{folder.resolve().name}.ipynb"
    return [cell.source for cell in pages.code_cells(pages.read(page))] if page.exists() else []


def differences(
    old: runs.Scores,
    new: runs.Scores,
    datasets: Mapping[str, str],
    pair: Sequence[str] | None = None,
    metric: str | None = None,
) -> pd.DataFrame:
    """B minus A for each model that both have, or else for a `pair`: one of A's, and one of B's."""
    for name, scores in zip(pair or (), (old, new), strict=False):
        check_name(name, sorted({key[1] for key in scores}), "model in that run")
    if metric:
        check_name(metric, sorted({key[2] for key in old}), "metric")
    rows = []
    for (dataset, model, measure), a in old.items():
        first, second = pair or (model, model)
        b = new.get((datasets.get(dataset, ""), second, measure))
        if b is not None and model == first and metric in (None, measure):
            gap = paired_difference(b, a)
            better = "B" if (gap.low > 0) != (measure in LOWER_WINS) else "A"
            if gap.low <= 0 <= gap.high:
                better = "cannot tell" if (a != b).any() else "identical"
            rows.append((dataset, measure, first, second, a.mean(), b.mean(), *gap, better))
    if not rows:
        raise StyleRecError("The two runs have no model and metric in common.")
    return pd.DataFrame(rows, columns=COLUMNS).sort_values(["dataset", "metric"], kind="stable")
