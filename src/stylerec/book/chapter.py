"""The first call of every notebook."""

import ast
import re
from pathlib import Path
from typing import Any

import pandas as pd

from stylerec.book import jupyter, plots
from stylerec.book.parameters import KINDS, Parameter, checked
from stylerec.chapters import Settings, entries, ownership
from stylerec.chapters.results import Results
from stylerec.compute import keep_freed_memory, pick_device
from stylerec.errors import StyleRecError

DECLARATION = re.compile(rf"^(\w+) *: *({'|'.join(KINDS)})\b", re.MULTILINE)


def start(namespace: dict[str, Any]) -> Results:
    """Check and convert the parameters in the notebook's `globals()`, and set the plots' theme.

    Bare papermill ignores a misspelt parameter and passes any type, so the check is made here too.
    `device` becomes a real device. The empty table of results is returned, with the `settings`.
    """
    # Python evaluates annotations lazily, and IPython keeps none, so the cell's own text is read.
    cells = namespace.get("In") or Path(namespace["__file__"]).read_text("utf-8").split("\n# %%")
    places = [n for n, cell in enumerate(cells) if "output_dir" in dict(DECLARATION.findall(cell))]
    if not places:
        raise StyleRecError("Run the cell of parameters first. It must have `output_dir: str = …`.")
    parameters = {
        name: Parameter(name, kind) for name, kind in DECLARATION.findall(cells[places[-1]])
    }
    injected = [cell for cell in cells[places[-1] :] if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse("\n".join(injected)))
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    if namespace["data"] == "demo":
        quick = jupyter.quick_settings(cells[places[-1]], parameters)
        namespace |= {k: v for k, v in quick.items() if k == "data" or k not in names}
    namespace |= checked(parameters, {name: namespace[name] for name in [*names, *parameters]})
    namespace["data"] = jupyter.located(namespace["data"])
    namespace["device"] = pick_device(namespace["device"])
    settings = Settings(**{name: namespace[name] for name in parameters})
    ownership.require_replaceable(Path(settings.output_dir), settings.data)
    entries.entries(settings)  # a slip in `models` is refused before the lesson trains anything
    keep_freed_memory()
    plots.use_theme()
    jupyter.tidy_bars()
    pd.set_option("display.html.use_mathjax", False)  # or it would read "$5 and $6" as a formula
    return Results(settings)
