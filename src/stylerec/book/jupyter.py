"""What a notebook needs when a reader runs it herself, with no runner round it."""

import re
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TextIO

import yaml
from IPython import get_ipython
from IPython.display import DisplayHandle

from stylerec.data.catalogue import parse
from stylerec.errors import StyleRecError
from stylerec.files import bundle


def section(preset: Mapping[str, Any], notebook: str) -> dict[str, Any]:
    """A preset's values for one notebook."""
    return (preset.get("all") or {}) | (preset.get(notebook) or {})


def quick_settings(parameters: str, names: Collection[str]) -> dict[str, Any]:
    """What `data = "demo"` stands for: the demo preset, for the notebook with this first cell."""
    paths = [folder / "presets/demo.yml" for folder in (Path(), Path("notebooks"))]
    path = next(filter(Path.exists, paths), bundle() / "notebooks/presets/demo.yml")
    preset = yaml.safe_load(path.read_bytes())
    notebook = "".join(re.findall(r"outputs/(\w+)", parameters)[:1])
    values = {k: v for k, v in section(preset, notebook).items() if k in names}
    print('data = "demo" sets', ", ".join(f"{k} = {v!r}" for k, v in values.items()))
    return values


def located(data: str) -> str:
    """JupyterLab works in notebooks/, so a folder that is not there is looked for beside it."""
    places = [Path(), Path("..")] if Path.cwd().name == "notebooks" else [Path()]

    def find(name: str) -> str:
        try:
            parse(name)
        except StyleRecError as error:
            if name and (places[-1] / name).is_dir():
                return str(places[-1] / name)
            if "," in name:
                return ",".join(find(part.strip()) for part in name.split(","))
            looked = " and in ".join(str(place.resolve()) for place in places)
            raise StyleRecError(f"{error}\nThe folder was looked for in {looked}.") from None
        return name

    return find(data)


def tidy_bars() -> None:
    """Draw progress bars in a line that can be wiped: stderr would leave an empty pink one.

    Only an editor says which cell is running. Under papermill, the bars go on to the terminal.
    """
    request = getattr(get_ipython(), "parent_header", {})
    if "cellId" in request.get("metadata", {}) and not isinstance(sys.stderr, _Bars):
        sys.stderr = _Bars(sys.stderr)


class _Bars:
    """Stands in for stderr, and passes on all that is not a bar."""

    def __init__(self, stream: TextIO) -> None:
        self.stream, self.line = stream, DisplayHandle()
        self.cell, self.drawing = None, False

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        bar = text.replace("\x1b[A", "").strip()  # the code moves up a line, between two bars
        self.drawing = text.startswith("\r") or (self.drawing and not bar)
        if not self.drawing:
            return self.stream.write(text)
        if (cell := get_ipython().execution_count) != self.cell:
            self.cell, self.line = cell, DisplayHandle()
            self.line.display({"text/plain": ""}, raw=True)
        self.line.update({"text/plain": bar}, raw=True)
        return len(text)
