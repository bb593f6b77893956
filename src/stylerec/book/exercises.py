"""Tells a student whether an answer is right, without showing the solution."""

from collections.abc import Mapping
from typing import Any

import jupytext
import numpy as np
from IPython.utils.capture import capture_output

from stylerec.book import page
from stylerec.files import bundle

TOLERANCE = 0.02


def check(chapter: str, number: int, answer: Any, variables: Mapping[str, Any]) -> None:
    """Work the solution out on this run's data, from the installed book, and compare."""
    if answer is ...:
        page.say(f"Exercise {number} is not answered yet. Replace the three dots with your result.")
        return
    cells = jupytext.read(bundle() / "notebooks" / f"{chapter}.py").cells
    solutions = [cell.source for cell in cells if "hide-cell" in cell.metadata.get("tags", [])]
    with capture_output():
        exec(solutions[number - 1], scratch := dict(variables))
    page.say(f"Exercise {number}: {judge(answer, scratch['answer'])}")


def judge(answer: Any, expected: Any) -> str:
    """Numbers may be out by 2%, which allows for rounding. Text may differ in case."""
    if isinstance(expected, str):
        return "right." if str(answer).strip().casefold() == expected.casefold() else "not yet."
    wanted = np.ravel(expected).astype(float)
    try:
        given = np.ravel(answer).astype(float)
    except TypeError, ValueError:
        given = np.zeros(0)
    if given.shape != wanted.shape:
        return f"not yet. The answer should be {page.count(wanted.size, 'number')}."
    if np.allclose(given, wanted, TOLERANCE, atol=1e-4):
        return "right."
    if np.allclose(given / 100, wanted, TOLERANCE, atol=0):
        return "nearly. Give it as a fraction, not a percentage."
    return "not yet."
