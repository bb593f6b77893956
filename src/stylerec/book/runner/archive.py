"""The site's downloads: the package's wheel, and an archive of that and the editable book."""

import shutil
import tempfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from stylerec.book.runner.project import BUILD_LEFTOVERS, Project
from stylerec.files import PACKAGE, bundle

NAME = "recommending-with-style"
LICENCES = ("LICENSE", "LICENSE-TEXT")


def write_downloads(project: Project, folder: Path) -> str:
    """Write the archive and the wheel into `folder`, and return the wheel's name."""
    with tempfile.TemporaryDirectory() as scratch:
        book, source = Path(scratch, NAME), Path(scratch, "source")
        project.copy_to(book)
        for name in LICENCES:
            shutil.copy(bundle() / name, book)
        shutil.copytree(book, source)
        for name in ("pyproject.toml", "README.md", "data/manifest.tsv"):
            shutil.copy(bundle() / name, source / name)
        shutil.copytree(PACKAGE, source / "src" / PACKAGE.name, ignore=BUILD_LEFTOVERS)
        (wheel,) = WheelBuilder(str(source)).build(directory=str(book), versions=["standard"])
        shutil.copy(wheel, folder)
        shutil.make_archive(str(folder / NAME), "zip", scratch, NAME)
    return Path(wheel).name
