"""One check of an exercise: its inputs, what should come back, and how to report a difference."""

import traceback
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse

from stylerec.compute import seeded


def call(work: Callable[..., Any], **given: Any) -> Any:
    return work(*given.values())


@dataclass(frozen=True)
class Case:
    about: str  # what this case is testing, which is the reader's clue
    given: dict[str, Any]  # in the order of the stub's arguments
    expected: Any
    run: Callable[..., Any] = call
    tolerance: float = 1e-4

    def fault(self, work: Callable[..., Any]) -> str:
        """A report, or nothing if `work` passes."""
        given = deepcopy(self.given)
        try:
            with seeded(0):
                found = self.run(work, **given)
        except NotImplementedError:
            raise
        except Exception as error:
            frames = [f for f in traceback.extract_tb(error.__traceback__) if _is_hers(f, work)]
            where = f"\n  at: {frames[-1].line}" if frames and frames[-1].line else ""
            return self._report(f"{type(error).__name__}: {error}{where}")
        if problem := self._difference(found):
            return self._report(f"{_shown(found)}{problem}")
        if changed := [name for name in given if _shown(given[name]) != _shown(self.given[name])]:
            return self._report(f"the right answer, but it changed {changed[0]}. Work on a copy.")
        return ""

    def _difference(self, found: Any) -> str:
        if self.expected is None or found is None:
            return "" if found is self.expected else " " if found is not None else NO_RETURN
        if sparse.issparse(found):
            return "\n  That is sparse. Call `.toarray()` on it."
        try:
            numbers, wanted = (np.array(_plain(v), dtype=float) for v in (found, self.expected))
        except TypeError, ValueError:
            return f"\n  That is a {type(found).__name__}, and not numbers in a regular shape."
        if numbers.shape != wanted.shape:
            return f"\n  Its shape is {numbers.shape}, and should be {wanted.shape}."
        return "" if np.allclose(numbers, wanted, rtol=0, atol=self.tolerance) else " "

    def _report(self, found: str) -> str:
        inputs = "".join(f"\n  {name} = {_shown(value)}" for name, value in self.given.items())
        margin = f", give or take {self.tolerance:g}" if self.tolerance > 1e-3 else ""
        return f"Given:{inputs}\nExpected: {_shown(self.expected)}{margin}\nGot: {found}".rstrip()


NO_RETURN = "\n  Is a `return` missing?"


def _is_hers(frame: traceback.FrameSummary, work: Any) -> bool:
    functions = vars(work).values() if isinstance(work, type) else [work]
    return frame.filename in {f.__code__.co_filename for f in functions if hasattr(f, "__code__")}


def _plain(value: Any) -> Any:
    match value:
        case torch.Tensor() | np.ndarray() | np.generic():
            return _plain(value.tolist())
        case list() | tuple():
            return list(map(_plain, value))
        case np.random.Generator():
            return "a NumPy generator"
        case float():
            return round(value, 6)
    return value


def _shown(value: Any) -> str:
    """Arrays and tensors as nested lists, with a long one cut short."""
    plain = _plain(value)
    if isinstance(plain, set):  # whose own order may differ from its copy's
        return f"{{{', '.join(sorted(map(repr, plain)))}}}"
    if isinstance(plain, list) and len(plain) > 12:
        return f"{str(plain[:4])[:-1]}, … {len(plain):,} in all]"
    return getattr(plain, "__doc__", None) or "a function" if callable(plain) else repr(plain)
