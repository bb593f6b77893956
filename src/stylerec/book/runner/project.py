"""A book on disk: its notebooks, their presets and their published pages."""

import shutil
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import yaml
from nbformat import NotebookNode

from stylerec.book.jupyter import section
from stylerec.book.parameters import Parameter, Value, checked, declared
from stylerec.data.catalogue import BUILT_IN, folder_of, parse
from stylerec.errors import StyleRecError, check_name
from stylerec.files import bundle, require_empty

BOOK_FILES = ("notebooks", "book", "_config.yml")
PAPERMILLS = ("injected-parameters", "papermill-error-cell-tag")
BUILD_LEFTOVERS = shutil.ignore_patterns(
    "_build", "_bundle", "outputs", "__pycache__", ".ipynb_checkpoints"
)


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def read_notebook(path: Path) -> NotebookNode:
    """Less blank cells, and the cells and notes that papermill leaves in what it executes."""
    try:
        notebook = jupytext.read(path)
    except (ValueError, nbformat.ValidationError) as error:
        raise StyleRecError(f"{path} is not a valid notebook: {error}") from None
    cells = [cell for cell in notebook.cells if cell.source.strip()]
    notebook.cells = [cell for cell in cells if not any(has_tag(cell, tag) for tag in PAPERMILLS)]
    for part in (notebook, *notebook.cells):
        part.metadata.pop("papermill", None)
        part.metadata.pop("execution", None)
        if not part.metadata.get("tags"):
            part.metadata.pop("tags", None)
    return notebook


def written(notebook: NotebookNode) -> list[tuple[str, str, list[str]]]:
    """What its author wrote, without outputs."""
    return [(c.cell_type, c.source.strip(), c.metadata.get("tags", [])) for c in notebook.cells]


def parameters_of(notebook: NotebookNode, name: str) -> dict[str, Parameter]:
    cells = [cell.source for cell in notebook.cells if has_tag(cell, "parameters")]
    return declared("\n".join(cells), name)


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
    def saved(self) -> dict[Path, NotebookNode]:
        """Each file of the pair as it was when first asked for, the newer one first."""
        paths = sorted(filter(Path.exists, self.pair), key=lambda p: p.stat().st_mtime)
        return {path: read_notebook(path) for path in reversed(paths)}

    @cached_property
    def published(self) -> NotebookNode | None:
        return read_notebook(self.page) if self.page.exists() else None

    @cached_property
    def edited(self) -> list[Path]:
        """The files that differ from the published page."""
        page = self.published and written(self.published)
        return [path for path, notebook in self.saved.items() if written(notebook) != page]

    @property
    def notebook(self) -> NotebookNode:
        """The notebook, from whichever of its two files was edited; or else from the newer."""
        return self.saved[next(iter(self.edited or self.saved))]

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return parameters_of(self.notebook, self.name)

    def values(self, settings: Mapping[str, Value]) -> dict[str, Value | None]:
        """Every parameter's value in a run with these settings."""
        return {name: parameter.default for name, parameter in self.parameters.items()} | {
            **settings
        }

    def pair_agrees(self) -> bool:
        """Whether both files exist and hold the same cells."""
        return [*map(written, self.saved.values())] == [written(self.notebook)] * 2

    def require_one_edit(self) -> None:
        if len(self.edited) == 2 and not self.pair_agrees():
            script, notebook = (path.relative_to(self.root) for path in self.pair)
            raise StyleRecError(
                f"{script} and {notebook} have both been edited, differently. Put what you want in "
                "one of them, and delete the other: it will be written again."
            )

    def trial(self) -> str:
        """Why the edits look like someone trying things out, or nothing if they do not."""
        if not (self.published and self.edited):
            return ""
        before = parameters_of(self.published, self.name)
        for name, now in self.parameters.items():
            if before.get(name, now).default != now.default:
                return f"its {name} is now {now.default!r}"
        was_run = any(
            c.get("execution_count") for path in self.edited for c in self.saved[path].cells
        )
        return "it was edited and run in Jupyter" if was_run else ""

    def sync(self) -> None:
        """Bring the other file of the pair into line."""
        for path in self.pair:
            before = self.saved.get(path)
            if before is None or written(before) != written(self.notebook):
                if before and written(read_notebook(path)) != written(before):
                    raise StyleRecError(
                        f"{path.name} was edited during the run. Nothing is published."
                    )
                notebook = nbformat.v4.new_notebook(metadata=self.notebook.metadata)
                notebook.cells = deepcopy(self.notebook.cells)
                for number, cell in enumerate(notebook.cells):
                    cell.id = f"cell-{number}"
                jupytext.write(notebook, path)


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
        """Those wanted, by name, number or path; or every notebook that the table of contents lists."""
        files = [*self.root.glob("notebooks/[0-9]*.py"), *self.root.glob("notebooks/[0-9]*.ipynb")]
        names, entries = sorted({path.stem for path in files}), self._contents()
        listed = [name for name in names if any(fnmatchcase(name, entry) for entry in entries)]
        by_number = {name.partition("_")[0]: name for name in reversed([*listed, *names])}
        chosen = [by_number.get(word.zfill(2), Path(word).stem) for word in wanted]
        for name in chosen:
            check_name(name, names, "notebook")
        return [Chapter(self.root, name) for name in dict.fromkeys(chosen or listed)]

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
            given = section(values, chapter.name) | own
            settings[chapter] = checked(chapter.parameters, given)
            if chapter.values(settings[chapter]).get("data") == "demo":  # it names that preset
                own.pop("data", None)
                quick = section(self._preset("demo"), chapter.name)
                settings[chapter] = checked(chapter.parameters, given | quick | own)
            data = str(chapter.values(settings[chapter]).get("data", "boutique"))
            for name in parse(data):
                if name in BUILT_IN and folder_of(name) and "data" not in overrides:
                    raise StyleRecError(
                        f"{chapter.name} asks for the data set {name}, and a shop's folder here has "
                        f"that name. Rename the folder, or run on it with: -p data {name}"
                    )
        return settings

    def copy_to(self, target: Path) -> None:
        """The book alone: a shop's files, or a notebook that is not listed, stay behind."""
        require_empty(target)
        shutil.copytree(self.root / "book", target / "book", ignore=BUILD_LEFTOVERS)
        shutil.copytree(bundle() / "data/example-shop", target / "data/example-shop")
        shutil.copytree(self.root / "notebooks/presets", target / "notebooks/presets")
        for path in (path for chapter in self.chapters() for path in chapter.saved):
            shutil.copy(path, target / "notebooks")
        shutil.copy(self.root / "_config.yml", target)

    def _contents(self) -> list[str]:
        """The pages, and patterns of pages, in book/_toc.yml."""
        text = (self.root / "book" / "_toc.yml").read_text("utf-8")
        scalars = [t.value for t in yaml.scan(text) if isinstance(t, yaml.ScalarToken)]
        pairs = pairwise(scalars)
        return [Path(value).stem for key, value in pairs if key in ("root", "file", "glob")]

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
        for key in values:
            check_name(
                key, ["all", *(p.stem for p in self.root.glob("notebooks/[0-9]*"))], "notebook"
            )
        return values
