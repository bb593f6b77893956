"""Says which chapters a shop's folder can run, by calling each one's `prepare`."""

from argparse import Namespace
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from stylerec.book.runner.project import Project
from stylerec.chapters import Settings
from stylerec.data.folder import FolderReader
from stylerec.errors import StyleRecError

CHAPTERS = "00_start 01_baselines 02_personas 03_scr 04_injection 05_whisper 06_dpp 07_storefront"


def check(args: Namespace) -> None:
    for line in report(args.folder.expanduser(), Project.find()):
        print(line, flush=True)


def report(folder: Path, project: Project) -> Iterator[str]:
    """The report's lines. After the last, an error is raised if any file has a fault."""
    reader, read, faults = FolderReader(folder), {}, []
    for name, part in reader.parts():
        if isinstance(part, StyleRecError):
            faults.append(name)
            yield str(part)
        else:
            read[name] = part
            rows = f"{len(part.table):,} rows from {part.source.path.name}"
            yield f"{name}: {rows}, with {', '.join(part.table.columns)}"
    if "items" in faults:
        raise StyleRecError("No chapter can run until the items can be read.")
    shop, notes = reader.assemble(read, with_pictures=True)
    del read, part  # the shop may hold copies of their tables
    yield from [*notes, ""]

    for chapter in project.chapters():
        if chapter.name in CHAPTERS.split():
            pipeline = import_module(f"stylerec.chapters.{chapter.name[3:]}")
            try:
                if faulty := [table for table in faults if table in pipeline.TABLES]:
                    raise StyleRecError(f"Mend {' and '.join(faulty)}.")
                pipeline.prepare(shop, Settings(**chapter.values({})))
                yield f"{chapter.name}: can run"
            except StyleRecError as error:
                yield f"{chapter.name}: cannot run. {error}"
    if faults:
        raise StyleRecError(f"These tables have faults: {', '.join(faults)}.")
