"""The one error that a reader can act on."""


class StyleRecError(ValueError):
    """Bad input or a failed step. The message names the cause and the way round it."""

    def _render_traceback_(self) -> list[str]:
        """Make Jupyter show the message alone: the fault is not in the frames above it."""
        return [f"{type(self).__name__}: {self}"]
