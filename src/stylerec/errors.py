"""The one error that a reader can act on."""

from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches


class StyleRecError(ValueError):
    """Bad input or a failed step. The message names the cause and the way round it."""

    def _render_traceback_(self) -> list[str]:
        """Make Jupyter show the message alone: the fault is not in the frames above it."""
        return [f"{type(self).__name__}: {self}"]


def check_name(name: str, valid: Collection[str], what: str) -> None:
    """Refuse a name that is not valid, and suggest the nearest that is."""
    if name not in valid:
        nearest = get_close_matches(name, valid, n=1, cutoff=0)
        hint = f" Did you mean {nearest[0]}? The choices are: {', '.join(valid)}." if valid else ""
        raise StyleRecError(f"There is no {what} named {name!r}.{hint}")


def every_error[K, V](step: Callable[[K], V], keys: Iterable[K]) -> dict[K, V]:
    """`step(key)` for each key. If some fail, one error gives all their messages."""
    found, messages = {}, []
    for key in keys:
        try:
            found[key] = step(key)
        except StyleRecError as error:
            messages.append(str(error))
    if messages:
        raise StyleRecError("\n".join(dict.fromkeys(messages)))
    return found
