"""What each subcommand does."""

import os
import tempfile
import time
from argparse import Namespace
from shlex import quote

from stylerec.data import load, write_folder
from stylerec.errors import StyleRecError
from stylerec.locations import bundle
from stylerec.runner import pages, site
from stylerec.runner.execute import execute
from stylerec.runner.project import Chapter, Project
from stylerec.runner.reproduce import compare_metrics
from stylerec.runner.student import write_for_students


def run(args: Namespace) -> None:
    project = Project.find()
    if args.publish:
        project.require_own()
    chapters = project.chapters(args.notebooks) if args.stale else _chosen(project, args)
    settings = project.settings(chapters, args.preset, dict(args.parameters))
    if "device" in dict(args.parameters):
        from stylerec.compute import pick_device  # imports torch, which takes seconds

        pick_device(dict(args.parameters)["device"])
    due = [c for c in chapters if not args.stale or pages.is_stale(c, settings[c])]
    for chapter in chapters:
        if args.publish and chapter not in due and (page := pages.with_new_prose(chapter)):
            pages.write(page, chapter.page)
            print(f"{chapter.name}: brought the prose up to date")
    for number, chapter in enumerate(due, start=1):
        label = f"[{number}/{len(due)}] {chapter.name}"
        results = execute(chapter, settings[chapter], args.out, label)
        if args.publish:
            pages.publish(chapter, results)
    if not due:
        print("No chapter is stale.")
    elif not args.publish:
        print(
            f"Results are in {args.out}. To read them as a site: stylerec build --from {args.out}"
        )


def build(args: Namespace) -> None:
    project = Project.find()
    if args.runs is None:
        project.require_own()
    index = site.build(project, args.runs)
    if args.runs and (
        kept := [c.name for c in project.chapters() if not (args.runs / c.name).exists()]
    ):
        print(f"These are not in {args.runs}, so show their published pages: {', '.join(kept)}")
    print(f"Open {index}")


def new(args: Namespace) -> None:
    if args.student:
        write_for_students(Project(bundle()), args.folder)
        print(f"Open {args.folder / 'notebooks' / '00_start.ipynb'} in JupyterLab.")
        return
    Project(bundle()).copy_to(args.folder)
    print(f"The book is in {args.folder}. From there, try: stylerec run --preset demo")


def sample(args: Namespace) -> None:
    write_folder(load("boutique"), args.folder)
    print(
        f"The simulated boutique is in {args.folder}. Try: stylerec check {quote(str(args.folder))}"
    )


def check(args: Namespace) -> None:
    from stylerec.runner.check import report  # imports every method's data preparation

    for line in report(args.folder.expanduser(), Project.find()):
        print(line, flush=True)


def status(args: Namespace) -> None:
    project, problems = Project.find(), []
    for chapter, settings in project.settings(project.chapters(), "book", {}).items():
        if not chapter.pair_agrees():
            problems.append(f"{chapter.name}: its .py and .ipynb differ, or the .ipynb has outputs")
        elif pages.is_stale(chapter, settings):
            problems.append(f"{chapter.name}: stale, since its code, parameters or data changed")
        elif pages.with_new_prose(chapter):
            problems.append(f"{chapter.name}: its published prose is out of date")
    if problems:
        raise StyleRecError("\n".join([*problems, "`make book` brings the book up to date."]))
    print("Every pair agrees, and every published page is up to date.")


def reproduce(args: Namespace) -> None:
    project = Project.find()
    settings, failures = project.settings(_chosen(project, args), "book", {}), 0
    for chapter in settings:
        if not (chapter.results / "metrics.csv").exists():
            raise StyleRecError(f"{chapter.name} has no published results to reproduce.")
    with tempfile.TemporaryDirectory() as cold:
        os.environ["STYLEREC_RESULTS_CACHE"] = cold
        for number, chapter in enumerate(settings, start=1):
            started, label = time.monotonic(), f"[{number}/{len(settings)}] {chapter.name}"
            results = execute(chapter, settings[chapter], args.out, label)
            report = compare_metrics(chapter.results, results)
            print(report.to_string(index=False, float_format="{:.4f}".format))
            print(f"{chapter.name} took {time.monotonic() - started:.0f} s.\n", flush=True)
            failures += (~report["ok"]).sum()
    if failures:
        raise StyleRecError(
            f"Metrics that are missing or outside the published interval: {failures}."
        )
    print("Every metric is inside its published interval.")


def _chosen(project: Project, args: Namespace) -> list[Chapter]:
    """The named notebooks; or else all the chapters, or with --further all the companions."""
    chapters = project.chapters(args.notebooks)
    return [c for c in chapters if args.notebooks or c.is_companion == args.further]
