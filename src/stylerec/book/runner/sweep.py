"""`stylerec sweep`: scores a grid of settings on validation, and tests only the point that wins."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from stylerec.book import yours
from stylerec.book.runner.grid import grid, outcomes, workers
from stylerec.book.runner.project import Project
from stylerec.book.sweeps import Sweep, label
from stylerec.chapters import Settings, entries, ownership, points, runs
from stylerec.chapters.exports import write_csv
from stylerec.chapters.results import Results
from stylerec.data.catalogue import parse
from stylerec.errors import StyleRecError
from stylerec.files import locked, replacing


def sweep(args: Namespace) -> None:
    project, names = Project.find(), [name for name, _ in args.over]
    (chapter,) = project.chapters([args.notebook])
    if chapter.name not in points.SWEPT:
        raise StyleRecError(f"A sweep takes one of {', '.join(points.SWEPT)}, not {chapter.name}.")
    settings = grid(project, chapter, args.preset, dict(args.parameters), dict(args.over))
    data, *others = parse(next(iter(settings.values())).data)
    settings = {point: its.but(data=data) for point, its in settings.items()}
    ownership.require_replaceable(out := args.out / f"{chapter.name}_sweep", data)
    out.mkdir(parents=True, exist_ok=True)
    if others:
        print(f"A sweep uses the first data set alone, so it leaves out {', '.join(others)}.")

    found = {}
    with workers(args.jobs, args.scheduler) as deaths:
        work = partial(points.validate, chapter.name, folder=Path.cwd())
        for point, outcome in outcomes(work, settings, deaths):
            found[point], state = outcome, outcome.error and f"failed. {outcome.error}"
            print(
                f"[{len(found)}/{len(settings)}] {label(names, point)}: {state or 'done'}",
                flush=True,
            )
    module = points.pipeline(chapter.name)
    swept = Sweep(
        names, {p: found[p] for p in settings}, getattr(module, "CHOSEN_BY", module.METRIC)
    )
    failures = [f"{label(names, p)}: {its.error}" for p, its in swept.outcomes.items() if its.error]
    if len(failures) == len(found):
        raise StyleRecError("\n".join([f"Every point failed, so {out} is untouched.", *failures]))
    failures[:0] = [f"{len(failures)} of {len(found)} points failed."] * bool(failures)

    shown = swept.scores.set_axis([label(names, point) for point in settings])
    print(f"\nValidation {swept.metric}:\n{shown.to_string(float_format='{:.4f}'.format)}\n")
    results = None
    if not swept.best:
        print("The points have different validation cases, so none is chosen, and none is tested.")
    else:
        point, model = swept.best
        print(f"Validation chose {label(names, point)}, for {model}. Testing it alone.", flush=True)
        try:
            results = points.compare(chapter.name, settings[point])
            print(
                f"On test, {model}'s {swept.metric} is {swept.on_test(results, point, model):.4f}."
            )
            if own := entries.names(settings[point]):
                yours.judge(results, found[point].dataset, own)
            print(f"For its page and its export: {_command(args, settings[point], names)}")
        except StyleRecError as error:
            failures.append(f"The test of the chosen point failed: {error}")
    write(swept, results, out, data)
    print(f"sweep.csv and sweep.png are in {out}.")
    if failures:
        raise StyleRecError("\n".join(failures))


def write(swept: Sweep, results: Results | None, out: Path, data: str) -> None:
    """An earlier sweep's files all go, so that none shows the test of a point that is not chosen."""
    table, chart = swept.table(results), swept.chart()
    with locked(out):
        ownership.require_replaceable(out, data)
        for name in ("metrics.csv", "verdicts.csv", runs.RECORD, runs.SCORES):
            (out / name).unlink(missing_ok=True)
        if results:
            results.save(out)
        write_csv(table, out / "sweep.csv")
        with replacing(out / "sweep.png") as scratch:
            chart.savefig(scratch, format="png", dpi=130)
        ownership.mark(out, data)


def _command(args: Namespace, settings: Settings, names: Sequence[str]) -> str:
    given = [*dict(args.parameters), *("models" if "." in name else name for name in names)]
    words = [w for name in dict.fromkeys(given) for w in ("-p", name, str(getattr(settings, name)))]
    preset = ["--preset", args.preset] * (args.preset != "book")
    return shlex.join(["stylerec", "run", args.notebook, *preset, *words])
