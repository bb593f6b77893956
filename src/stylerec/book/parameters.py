"""A notebook's typed parameters, and the check of the values that a reader gives them."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from stylerec.chapters import EXPORTS
from stylerec.chapters.entries import addresses
from stylerec.errors import StyleRecError, check_name

type Value = str | int | float | list[int]

KINDS = {"str": "text", "int": "a whole number", "float": "a number"}
KINDS["list"] = "a list of whole numbers, such as [5, 10]"
# What a name may hold, in whichever notebook has it. Any other count is from 1, and number from 0.
RANGES: dict[str, tuple[float, float]] = {
    "seed": (0, 4_000_000_000),
    "n_seeds": (1, 100),
    **dict.fromkeys(["k", "ks"], (1, 10_000)),
    "n_carousels": (1, 2000),
    **dict.fromkeys(["picture_size", "other_picture_size"], (14, 1024)),
    **dict.fromkeys(
        ["epochs", "pretrain_epochs", "unfrozen_epochs", "whisper_epochs"], (1, 10_000)
    ),
    **dict.fromkeys(["n_train", "n_validation", "n_test"], (2, 10_000_000)),
    **dict.fromkeys(["n_raters", "n_trees", "n_rated"], (1, 10_000)),
    **dict.fromkeys(["min_items", "min_users"], (0, 1_000_000)),
    "labelled_share": (0.001, 0.999),
    "rated_share": (0.02, 1),
    "wanted_lift": (0, 100),
    "smallest_gain": (0.01, 10),
    "rank": (0, 500),
    "largest_basket": (2, 500),
    "steps": (1, 1_000_000),
    "n_samples": (1, 2000),
}


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    default: Value | None = None
    comment: str = ""
    choices: tuple[str, ...] = ()

    @property
    def ends(self) -> tuple[float, float]:
        return RANGES.get(self.name, (int(self.kind != "float"), math.inf))

    @property
    def allowed(self) -> str:
        """Its range or its choices, in words."""
        if self.kind == "str":
            return ", ".join(self.choices) or "text"
        least, most = self.ends
        return f"{least:,} or more" if most == math.inf else f"from {least:,} to {most:,}"

    def convert(self, given: object) -> Value:
        """`given` as this parameter's type, if it is in its range or among its choices."""
        if self.kind == "list":  # papermill passes "[5,10]" on as text
            numbers = str(given).strip(" []()").replace(",", " ").split()
            if not numbers or not all(n.isdecimal() and len(n) < 20 for n in numbers):
                raise self._refusal(given, KINDS["list"])
            return sorted({self._in_range(int(n), given) for n in numbers})
        if self.kind == "str":
            if not isinstance(given, str | int | float):  # papermill reads "2024" as a number
                raise self._refusal(given, "text")
            if self.choices and given and not any(fnmatchcase(str(given), c) for c in self.choices):
                check_name(str(given), self.choices, self.name)
            return str(given)
        try:
            value = int(str(given)) if self.kind == "int" else float(str(given))
        except ValueError:
            raise self._refusal(given, KINDS[self.kind]) from None
        return self._in_range(value, given)

    def _in_range[Number: float](self, value: Number, given: object) -> Number:
        if not self.ends[0] <= value <= self.ends[1] or value == math.inf:
            raise self._refusal(given, self.allowed)
        return value

    def _refusal(self, given: object, wanted: str) -> StyleRecError:
        return StyleRecError(f"The parameter {self.name} must be {wanted}, not {given!r}.")


def declared(cell: str, notebook: str = "") -> dict[str, Parameter]:
    """The parameters of a cell whose lines read `name: type = default  # comment`."""
    found = {}
    for node in ast.parse(cell).body:
        match node:
            case ast.AnnAssign(
                ast.Name(name), ast.Name(kind) | ast.Subscript(ast.Name(kind)), ast.expr() as value
            ) if kind in KINDS:
                rest = cell.splitlines()[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :]
                comment = rest.decode().strip(" #")
                choices = EXPORTS.get(notebook, "").split() if name == "export_model" else []
                found[name] = Parameter(name, kind, ast.literal_eval(value), comment, (*choices,))
            case _:
                raise StyleRecError(
                    f"Write the parameter `{ast.unparse(node)}` as `name: type = default`, "
                    f"where the type is one of {', '.join(KINDS)}."
                )
    return found


def checked(parameters: Mapping[str, Parameter], given: Mapping[str, object]) -> dict[str, Value]:
    for name in given:
        check_name(name, parameters, "parameter")
    if "models" in parameters and "export_model" in parameters:
        export, models = (
            parameters["export_model"],
            given.get("models", parameters["models"].default),
        )
        own = (address.name for address in addresses(str(models or "")))
        parameters = {**parameters, export.name: replace(export, choices=(*export.choices, *own))}
    return {name: parameters[name].convert(value) for name, value in given.items()}
