"""`stylerec sweep`: scores a grid of settings on validation, and tests only the point that wins."""

import shlex
from argparse import Namespace
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from stylerec.book import plots
from stylerec.book.runner.grid import Point, grid, outcomes, workers
from stylerec.book.runner.project import Project
from stylerec.chapters import Settings, ownership, points, runs
from stylerec.chapters.exports import write_csv
from stylerec.chapters.points import Outcome
from stylerec.chapters.results import LOWER_WINS, Results
from stylerec.data.catalogue import parse
from stylerec.errors import StyleRecError
from stylerec.files import locked, replacing

FILES = ("sweep.csv", "sweep.png", "metrics.csv", "verdicts.csv", runs.RECORD, runs.SCORES)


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

    def label(point: Point) -> str:
        return ", ".join(f"{name} {value}" for name, value in zip(names, point, strict=True))

    found = {}
    with workers(args.jobs, args.scheduler) as deaths:
        work = partial(points.validate, chapter.name, folder=Path.cwd())
        for point, outcome in outcomes(work, settings, deaths):
            found[point], state = outcome, "failed" if outcome.error else "done"
            print(f"[{len(found)}/{len(settings)}] {label(point)}: {state}", flush=True)
    found = {point: found[point] for point in settings}
    failures = [f"{label(point)}: {its.error}" for point, its in found.items() if its.error]
    if len(failures) == len(found):
        raise StyleRecError("\n".join([f"Every point failed, so {out} is untouched.", *failures]))

    module = points.pipeline(chapter.name)
    metric = getattr(module, "CHOSEN_BY", module.METRIC)
    scores = pd.DataFrame([its.scores for its in found.values()])  # points × models
    rows = pd.Index(map(label, found))
    print(
        f"\nValidation {metric}:\n{scores.set_axis(rows).T.to_string(float_format='{:.4f}'.format)}\n"
    )
    chosen, results = None, None
    if len({its.cases for its in found.values() if not its.error}) > 1:
        print("The points have different validation cases, so none is chosen, and none is tested.")
    else:
        number, model = choose(scores, metric)
        chosen = list(found)[number]
        print(
            f"Validation chose {label(chosen)}, for {model}. Testing that point alone.", flush=True
        )
        results = points.compare(chapter.name, settings[chosen])
        print(
            f"On test, {model}'s {metric} is {results.get(found[chosen].dataset, model, metric):.4f}."
        )
        print(f"For its page and its export: {_command(args, settings[chosen], names)}")

    with locked(out):
        ownership.require_replaceable(out, data)
        for name in FILES:
            (out / name).unlink(missing_ok=True)
        if results:
            results.save(out)
        write_csv(as_table(found, names, metric, chosen, results), out / "sweep.csv")
        with replacing(out / "sweep.png") as scratch:
            chart(scores, list(found), names, metric).savefig(scratch, format="png", dpi=130)
        ownership.mark(out, data)
    print(f"sweep.csv and sweep.png are in {out}.")
    if failures:
        raise StyleRecError(
            "\n".join([f"{len(failures)} of {len(found)} points failed.", *failures])
        )


def moved(scores: pd.DataFrame) -> list[str]:
    """The models that the sweep makes a difference to; or all of them, if there is none."""
    scores = scores.dropna(how="all")
    moves = (scores.max() - scores.min() > 1e-6 * scores.abs().max()) | scores.isna().any()
    return list(scores.columns[moves | ~moves.any()])


def choose(scores: pd.DataFrame, metric: str) -> tuple[int, str]:
    """The row and the model with the best score, of the models that moved. The first wins a tie."""
    signed = scores[moved(scores)] * (-1 if metric in LOWER_WINS else 1)
    return signed.stack().idxmax()


def as_table(
    found: Mapping[Point, Outcome],
    names: Sequence[str],
    metric: str,
    chosen: Point | None,
    results: Results | None,
) -> pd.DataFrame:
    rows = []
    for point, its in found.items():
        for model, score in (its.scores or {"": None}).items():
            is_tested = results is not None and point == chosen
            test = results.get(its.dataset, model, metric) if results and is_tested else [None] * 3
            rows.append((*point, its.dataset, model, metric, score, is_tested, *test, its.error))
    columns = ["dataset", "model", "metric", "validation", "chosen", "test", "low", "high", "error"]
    table = pd.DataFrame(rows, columns=[*names, *columns])
    # As given: write_csv would cut a number to six digits.
    return table.assign(**{name: [str(row[n]) for row in rows] for n, name in enumerate(names)})


def chart(scores: pd.DataFrame, grid: Sequence[Point], names: Sequence[str], metric: str) -> Figure:
    """The first name runs along each panel. The other names make the panels, of which 12 are kept."""
    plots.use_theme()
    panels: dict[Point, list[int]] = {}
    for row, point in enumerate(grid):
        panels.setdefault(point[1:], []).append(row)
    sign, movers = -1 if metric in LOWER_WINS else 1, moved(scores)
    best = (sign * scores[movers]).max(axis=1).fillna(-float("inf"))
    kept = sorted(panels, key=lambda rest: -best[panels[rest]].max())[:12]
    across = min(3, len(kept))
    down = -(-len(kept) // across)
    figure = Figure((plots.WIDTH + 1.5, 1 + 2.5 * down))
    axes = figure.subplots(down, across, sharey=True, squeeze=False).ravel()
    steady = (sign * scores.drop(columns=movers)).max()
    for panel, rest in zip(axes, [rest for rest in panels if rest in kept], strict=False):
        ticks = [str(grid[row][0]) for row in panels[rest]]
        for model, marker in zip(movers, "os^Dv<>" * len(movers), strict=False):
            panel.plot(ticks, scores[model][panels[rest]], marker=marker, label=model)
        if len(steady):
            label = f"{steady.idxmax()}, the best\nof the others"
            panel.axhline(sign * steady.max(), color=plots.GREY, linestyle="--", label=label)
        title = ", ".join(f"{name} {value}" for name, value in zip(names[1:], rest, strict=True))
        panel.set(xlabel=names[0], title=title)
    for panel in axes[len(kept) :]:
        panel.remove()
    figure.supylabel(f"validation {metric}", size=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def _command(args: Namespace, settings: Settings, names: Sequence[str]) -> str:
    given = [*dict(args.parameters), *("models" if "." in name else name for name in names)]
    words = [w for name in dict.fromkeys(given) for w in ("-p", name, str(getattr(settings, name)))]
    preset = ["--preset", args.preset] * (args.preset != "book")
    return shlex.join(["stylerec", "run", args.notebook, *preset, *words])
