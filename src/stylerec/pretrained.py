"""What every step that loads a pre-trained model has in common."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from transformers.utils import logging

from stylerec.errors import StyleRecError
from stylerec.files import files_in

type Loader[T] = Callable[[str | Path, str], T]  # from a name or folder, and a device


def model_source(name: str | Path) -> str | Path:
    """A hub name as it is, or a folder as a `Path`, so that the cache goes by its content."""
    folder = Path(name).expanduser()
    return folder if name and folder.is_dir() else name


def model_label(source: str | Path) -> str:
    """What a page calls the model: its hub name, or its folder's name with no path."""
    return source.resolve().name if isinstance(source, Path) else source


def load_once[T](load: Loader[T], source: str | Path, device: str) -> T:
    """`load(source, device)`, kept until another model is loaded or a folder's files change."""
    files = files_in(Path(source)) if Path(source).is_dir() else []
    return _last(load, source, device, tuple(file.stat().st_ctime_ns for file in files))


@lru_cache(maxsize=1)
def _last[T](load: Loader[T], source: str | Path, device: str, changed: object) -> T:
    return load(source, device)


@contextmanager
def loading(source: str | Path) -> Iterator[None]:
    """Load quietly. A model that does not load is an error, never a reason to use another."""
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        raise StyleRecError(
            f"Could not load the model {str(source)!r}: {str(error).splitlines()[0]}\n"
            "Check the name and the network, or give a folder that holds the saved model."
        ) from None
    finally:
        if had_bars:
            logging.enable_progress_bar()
