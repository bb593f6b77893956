"""A book on disk: its notebooks, their presets and their published pages."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jupytext
import yaml
from nbformat import NotebookNode

from stylerec.data.catalogue import parse
from stylerec.errors import StyleRecError
from stylerec.files import require_empty
from stylerec.locations import bundle
from stylerec.parameters import Parameter, Value, check_name, checked, declared

BOOK_FILES = ("notebooks", "book", "_config.yml")
BUILD_LEFTOVERS = shutil.ignore_patterns("_build", "outputs", "__pycache__", ".ipynb_checkpoints")


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


@dataclass(frozen=True)
class Chapter:
    root: Path
    name: str

    @property
    def pair(self) -> list[Path]:
        return [self.root / "notebooks" / f"{self.name}{suffix}" for suffix in (".py", ".ipynb")]

    @property
    def page(self) -> Path:
        return self.root / "book" / f"{self.name}.ipynb"

    @property
    def results(self) -> Path:
        return self.root / "book" / "results" / self.name

    @property
    def is_companion(self) -> bool:
        return self.name.endswith("_further")

    @cached_property
    def notebook(self) -> NotebookNode:
        """The notebook as last saved, in whichever of its two files that was."""
        return jupytext.read(max(filter(Path.exists, self.pair), key=lambda p: p.stat().st_mtime))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        cells = [cell.source for cell in self.notebook.cells if has_tag(cell, "parameters")]
        return declared("\n".join(cells))

    def pair_agrees(self) -> bool:
        """Whether both files exist and hold the same cells, with no outputs."""
        if not all(path.exists() for path in self.pair):
            return False
        script, notebook = (
            [(c.cell_type, c.source, c.metadata.get("tags"), c.get("outputs")) for c in cells]
            for cells in (jupytext.read(path).cells for path in self.pair)
        )
        return script == notebook


@dataclass(frozen=True)
class Project:
    root: Path

    @classmethod
    def find(cls) -> Project:
        """The book that the working folder is in, or else the one that came with the package."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if all((folder / name).exists() for name in BOOK_FILES):
                return cls(folder)
        return cls(bundle())

    def require_own(self) -> None:
        """Refuse to write into a book that the reader is not standing in."""
        if not Path.cwd().is_relative_to(self.root):
            raise StyleRecError("This folder is not in a book. Make one with: stylerec new DIR")

    def chapters(self, wanted: Sequence[str] = ()) -> list[Chapter]:
        """Those wanted, by name, number or path; or every notebook."""
        names = sorted(path.stem for path in (self.root / "notebooks").glob("[0-9]*.py"))
        by_number = {name.partition("_")[0]: name for name in reversed(names)}
        chosen = [by_number.get(word.zfill(2), Path(word).stem) for word in wanted]
        for name in chosen:
            check_name(name, names, "notebook")
        return [Chapter(self.root, name) for name in dict.fromkeys(chosen or names)]

    def settings(
        self, chapters: Sequence[Chapter], preset: str, overrides: Mapping[str, object]
    ) -> dict[Chapter, dict[str, Value]]:
        """Each chapter's checked parameters: the preset's, then the overrides that it declares."""
        if "output_dir" in overrides:
            raise StyleRecError("Give the folder for the results with --out, not as a parameter.")
        for name in overrides:
            check_name(name, sorted({p for c in chapters for p in c.parameters}), "parameter")
        values, settings = self._preset(preset), {}
        for chapter in chapters:
            own = {name: value for name, value in overrides.items() if name in chapter.parameters}
            given = {**(values.get("all") or {}), **(values.get(chapter.name) or {}), **own}
            settings[chapter] = checked(chapter.parameters, given)
            if "data" in given:
                parse(str(settings[chapter]["data"]))
        return settings

    def copy_to(self, target: Path) -> None:
        require_empty(target)
        for name in ("notebooks", "book", "data"):
            shutil.copytree(self.root / name, target / name, ignore=BUILD_LEFTOVERS)
        shutil.copy(self.root / "_config.yml", target)
        (target / "data" / "manifest.tsv").unlink()  # the installed one is the one that counts

    def _preset(self, name: str) -> dict[str, Any]:
        presets = {path.stem: path for path in sorted(self.root.glob("notebooks/presets/*.yml"))}
        check_name(name, presets, "preset")
        try:
            values = yaml.safe_load(presets[name].read_bytes()) or {}
        except yaml.YAMLError as error:
            raise StyleRecError(f"The preset {name} is not valid YAML: {error}") from None
        if not isinstance(values, dict) or any(
            not isinstance(v, dict | None) for v in values.values()
        ):
            raise StyleRecError(
                f"The preset {name} must list parameters under `all` or a notebook."
            )
        for section in values:
            check_name(section, ["all", *(chapter.name for chapter in self.chapters())], "notebook")
        return values
