"""The first call of every notebook."""

import ast
from typing import Any

from stylerec import plots
from stylerec.compute import pick_device
from stylerec.evaluation.results import Results
from stylerec.parameters import KINDS, Parameter, checked


def start(namespace: dict[str, Any]) -> Results:
    """Check and convert the parameters in the notebook's `globals()`, and set the plots' theme.

    Bare papermill ignores a misspelt parameter and passes any type, so the check is made here too.
    `device` becomes a real device. The empty table of results is returned.
    """
    parameters = {
        name: Parameter(name, kind.__name__)
        for name, kind in namespace["__annotations__"].items()
        if getattr(kind, "__name__", None) in KINDS
    }
    injected = [cell for cell in namespace.get("In", []) if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse("\n".join(injected)))
    names = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    namespace |= checked(parameters, {name: namespace[name] for name in [*names, *parameters]})
    namespace["device"] = pick_device(namespace["device"])
    plots.use_theme()
    return Results()
