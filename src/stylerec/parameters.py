"""A notebook's typed parameters, and the check of the values that a reader gives them."""

import ast
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from stylerec.errors import StyleRecError

type Value = str | int | float | list[int]

KINDS = {"str": "text", "int": "a whole number", "float": "a number"}
KINDS["list"] = "a list of whole numbers, such as [5, 10]"
MAY_BE_ZERO = ("seed", "min_items", "min_users")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    default: Value | None = None
    comment: str = ""

    def convert(self, given: object) -> Value:
        """`given` as this parameter's type. A count must be positive, and no number negative."""
        if self.kind == "list":  # papermill passes "[5,10]" on as text
            numbers = str(given).strip(" []()").replace(",", " ").split()
            if not numbers or not all(n.isdecimal() and int(n) for n in numbers):
                raise self._refusal(given, KINDS["list"])
            return sorted(set(map(int, numbers)))
        if self.kind == "str":
            if isinstance(given, str | int | float):  # papermill reads a folder "2024" as a number
                return str(given)
            raise self._refusal(given, "text")
        try:
            value = int(str(given)) if self.kind == "int" else float(str(given))
        except ValueError:
            raise self._refusal(given, KINDS[self.kind]) from None
        least = int(self.kind == "int" and self.name not in MAY_BE_ZERO)
        if not least <= value < math.inf:
            raise self._refusal(given, f"{least} or more")
        return value

    def _refusal(self, given: object, wanted: str) -> StyleRecError:
        return StyleRecError(f"The parameter {self.name} must be {wanted}, not {given!r}.")


def declared(cell: str) -> dict[str, Parameter]:
    """The parameters of a cell whose lines read `name: type = default  # comment`."""
    found = {}
    for node in ast.parse(cell).body:
        match node:
            case ast.AnnAssign(
                ast.Name(name), ast.Name(kind) | ast.Subscript(ast.Name(kind)), ast.expr() as value
            ) if kind in KINDS:
                rest = cell.splitlines()[(node.end_lineno or 1) - 1].encode()[node.end_col_offset :]
                comment = rest.decode().strip(" #")
                found[name] = Parameter(name, kind, ast.literal_eval(value), comment)
            case _:
                raise StyleRecError(
                    f"Write the parameter `{ast.unparse(node)}` as `name: type = default`, "
                    f"where the type is one of {', '.join(KINDS)}."
                )
    return found


def check_name(name: str, valid: Collection[str], what: str) -> None:
    """Refuse a name that is not valid, and suggest the nearest that is."""
    if name not in valid:
        nearest = get_close_matches(name, valid, n=1, cutoff=0)
        hint = f" Did you mean {nearest[0]}? The choices are: {', '.join(valid)}." if valid else ""
        raise StyleRecError(f"There is no {what} named {name!r}.{hint}")


def checked(parameters: Mapping[str, Parameter], given: Mapping[str, object]) -> dict[str, Value]:
    for name in given:
        check_name(name, parameters, "parameter")
    return {name: parameters[name].convert(value) for name, value in given.items()}
