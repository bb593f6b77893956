"""The one error that a reader can act on."""

from collections.abc import Callable, Iterable


class StyleRecError(ValueError):
    """Bad input or a failed step. The message names the cause and the way round it."""

    def _render_traceback_(self) -> list[str]:
        """Make Jupyter show the message alone: the fault is not in the frames above it."""
        return [f"{type(self).__name__}: {self}"]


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
