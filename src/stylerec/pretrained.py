"""What every step that loads a pre-trained model has in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transformers.utils import logging

from stylerec.errors import StyleRecError


def model_source(name: str) -> str | Path:
    """A hub name as it is, or a folder as a `Path`, so that the cache goes by its content."""
    folder = Path(name).expanduser()
    return folder if name and folder.is_dir() else name


def model_label(source: str | Path) -> str:
    """What a page calls the model: its hub name, or its folder's name with no path."""
    return source.resolve().name if isinstance(source, Path) else source


@contextmanager
def loading(source: str | Path) -> Iterator[None]:
    """Load quietly. A model that does not load is an error, never a reason to use another."""
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise StyleRecError(
            f"Could not load the model {str(source)!r}: {str(error).splitlines()[0]}\n"
            "Check the name and the network, or give a folder that holds the saved model."
        ) from None
