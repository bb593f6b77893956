"""What each subcommand does."""

import os
import tempfile
import time
from argparse import Namespace
from shlex import quote

from stylerec.book.runner import pages, site
from stylerec.book.runner.execute import execute
from stylerec.book.runner.project import Chapter, Project
from stylerec.book.runner.reproduce import changed_verdicts, compare_metrics
from stylerec.book.runner.student import write_for_students
from stylerec.chapters.ownership import require_replaceable
from stylerec.data import write_folder
from stylerec.data.boutique import simulate
from stylerec.errors import StyleRecError
from stylerec.files import bundle


def run(args: Namespace) -> None:
    project, overrides = Project.find(), dict(args.parameters)
    chapters = project.chapters(args.notebooks) if args.stale else _chosen(project, args)
    if args.publish:
        chapters = _to_publish(project, chapters, asked=bool(args.notebooks) or not args.stale)
    settings = project.settings(chapters, args.preset, overrides)
    if "device" in overrides:
        from stylerec.compute import pick_device  # imports torch, which takes seconds

        pick_device(overrides["device"])
    due = [c for c in chapters if not args.stale or pages.is_stale(c, settings[c])]
    for chapter in due:
        require_replaceable(args.out / chapter.name, str(chapter.values(settings[chapter])["data"]))
    for chapter in chapters:
        if args.publish and chapter not in due:
            chapter.sync()
            if page := pages.with_new_prose(chapter):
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
        write_for_students(Project.find(), args.folder)
        print(f"In {args.folder}, start `jupyter lab`, and open notebooks/00_start.ipynb.")
        return
    Project(bundle()).copy_to(args.folder)
    print(f"The book is in {args.folder}. From there, try: stylerec run --preset demo")


def sample(args: Namespace) -> None:
    write_folder(simulate().shop, args.folder)
    print(
        f"The simulated boutique is in {args.folder}. Try: stylerec check {quote(str(args.folder))}"
    )


def status(args: Namespace) -> None:
    project, problems, trials = Project.find(), [], []
    for chapter in project.chapters():
        chapter.require_one_edit()
        if reason := chapter.trial():
            trials.append(_held_back(chapter, reason))
        elif not chapter.pair_agrees():
            problems.append(f"{chapter.name}: its .py and .ipynb differ")
        elif pages.is_stale(chapter, project.settings([chapter], "book", {})[chapter]):
            problems.append(f"{chapter.name}: stale, since its code, parameters or data changed")
        elif pages.with_new_prose(chapter):
            problems.append(f"{chapter.name}: its published prose is out of date")
    if problems:
        problems.append("To mend that, run `make book`, or: stylerec run --stale --publish")
    if problems or trials:
        raise StyleRecError("\n".join([*problems, *trials]))
    print("Every pair agrees, and every published page is up to date.")


def reproduce(args: Namespace) -> None:
    project = Project.find()
    settings, failures, changes = project.settings(_chosen(project, args), "book", {}), 0, 0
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
            if len(changed := changed_verdicts(chapter.results, results)):
                print(changed.to_string(index=False))
            print(f"{chapter.name} took {time.monotonic() - started:.0f} s.\n", flush=True)
            failures, changes = failures + (~report["ok"]).sum(), changes + len(changed)
    if failures or changes:
        raise StyleRecError(
            f"Metrics that are missing or outside the published interval: {failures}. "
            f"Verdicts that changed: {changes}."
        )
    print("Every metric is inside its published interval, and every verdict is the same.")


def _to_publish(project: Project, chapters: list[Chapter], asked: bool) -> list[Chapter]:
    """Unless they were `asked` for, notebooks that someone has been trying things in stay out."""
    project.require_own()
    kept, listed = [], project.chapters()
    for chapter in chapters:
        if chapter not in listed:
            raise StyleRecError(f"To publish {chapter.name}, first list it in book/_toc.yml.")
        chapter.require_one_edit()
        if not asked and (reason := chapter.trial()):
            print(_held_back(chapter, reason))
        else:
            kept.append(chapter)
    return kept


def _held_back(chapter: Chapter, reason: str) -> str:
    command = f"stylerec run {chapter.name} --stale --publish"
    return f"{chapter.name} keeps its published page, since {reason}. To replace it: {command}"


def _chosen(project: Project, args: Namespace) -> list[Chapter]:
    """The named notebooks; or else all the chapters, or with --further all the companions."""
    chapters = project.chapters(args.notebooks)
    return [c for c in chapters if args.notebooks or c.is_companion == args.further]
