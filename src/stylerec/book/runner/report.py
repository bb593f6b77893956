"""The `report` subcommand."""

import os
import tempfile
from argparse import Namespace
from functools import partial

from stylerec.book.parameters import Parameter, checked
from stylerec.book.report.writing import GENERATOR, PAGE, STOREFRONT, Report
from stylerec.chapters import Settings, entries
from stylerec.chapters.jobs import JOBS, USUAL
from stylerec.chapters.ownership import require_replaceable
from stylerec.compute import keep_freed_memory, pick_device
from stylerec.data.folder import FolderReader
from stylerec.errors import StyleRecError

OWN = ("models", "matchers", "heads")
PARAMETERS = ("seed", "device", "backbone", "picture_size", "encoder", "epochs", "steps", *OWN)


def report(args: Namespace) -> None:
    folder, out = args.folder.expanduser(), args.out.expanduser()
    FolderReader(folder)  # refuses what is not a shop's folder
    declared = {name: Parameter(name, type(USUAL[name]).__name__) for name in PARAMETERS}
    given = {name: USUAL[name] for name in PARAMETERS} | checked(declared, dict(args.parameters))
    settings = Settings(**given, data=str(folder.resolve()), out=str(out))
    settings.device = pick_device(settings.device)
    for name in OWN:
        entries.entries(Settings(models=given[name]))
    for chapter in {*(job.chapter for job in JOBS.values()), STOREFRONT}:
        require_replaceable(out / chapter, settings.data)
    if (out / PAGE).exists() and GENERATOR.encode() not in (out / PAGE).read_bytes():
        raise StyleRecError(f"{out / PAGE} is not a report, and would be lost. Give another --out.")
    keep_freed_memory()
    # Nothing comes from an earlier run, so the costs on the page are true.
    with tempfile.TemporaryDirectory() as cold:
        os.environ["STYLEREC_RESULTS_CACHE"] = cold
        written = Report(folder, settings, partial(print, flush=True))
        print(f"Open {written.write()}")
    if written.failed:
        raise StyleRecError(f"These failed, and the page says why: {', '.join(written.failed)}.")
