"""Checks a reader's function or class on small fixed inputs, and says what differed."""

from collections.abc import Callable
from typing import Any

from stylerec.book import page
from stylerec.book.exercises import arrays, networks
from stylerec.errors import StyleRecError, check_name

CASES = arrays.CASES | networks.CASES


def check(work: Callable[..., Any], name: str = "") -> None:
    """The exercise is the one that `work` is named after, unless `name` says otherwise."""
    if not hasattr(work, "__name__") and type(work).__name__ in CASES:
        raise StyleRecError(f"Pass the class itself: check({type(work).__name__}).")
    name = name or getattr(work, "__name__", "")
    check_name(name, CASES, "exercise")
    try:
        fault = first_fault(work, name)
    except NotImplementedError:
        page.say(f"{name} is not written yet. Put your code in place of NotImplementedError.")
        return
    if fault:
        page.show(t'<pre class="check-failed {page.NO_MATHS}">{fault}</pre>', fault)
    else:
        page.say(f"{name} passes every check.")


def first_fault(work: Callable[..., Any], name: str) -> str:
    for number, case in enumerate(CASES[name], start=1):
        if fault := case.fault(work):
            return f"{name} fails check {number} of {len(CASES[name])}. {case.about}\n\n{fault}"
    return ""
