"""Opens a picture's file as a person sees it."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from PIL import Image, ImageOps

from stylerec.errors import StyleRecError

LARGEST = 1024  # pixels a side; no network here looks closer
MAX_PIXELS = 250_000_000


@contextmanager
def _our_limit() -> Iterator[None]:
    """Pillow's own limit is below what some phones take, so `_within_limit` stands in for it."""
    before, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS = before


@_our_limit()
def open_picture(picture: Path | Image.Image, size: int = LARGEST) -> Image.Image:
    """In RGB, upright, on white if it is transparent, and shrunk to `size` if it is larger."""
    try:
        if isinstance(picture, Image.Image):
            if not _is_as_opened(picture):
                return _as_seen(_within_limit(picture).copy(), size)
            picture = Path(picture.filename)  # type: ignore[attr-defined]
        with Image.open(picture) as stored:
            _within_limit(stored).draft(None, (size, size))  # a large JPEG is never decoded whole
            return _as_seen(stored, size)
    except FileNotFoundError:
        raise StyleRecError("no such file") from None
    except Image.DecompressionBombError:
        raise StyleRecError(f"over {MAX_PIXELS // 10**6} million pixels") from None
    except OSError, SyntaxError, ValueError:  # Pillow raises all three for a damaged file
        raise StyleRecError("not a readable picture") from None


def _is_as_opened(picture: Image.Image) -> bool:
    """Whether it is still just a file's name, so can take the very path that the file would."""
    return (
        bool(getattr(picture, "tile", ()) and getattr(picture, "filename", ""))
        and not picture.tell()
    )


def _within_limit(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise Image.DecompressionBombError
    return image


def _as_seen(image: Image.Image, size: int) -> Image.Image:
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 256).convert("L")
    mode = "RGBA" if image.has_transparency_data else "RGB"
    if image.mode != mode and (image.mode, mode) != ("L", "RGB"):  # a copy may take a gigabyte
        image = image.convert(mode)
    image.thumbnail((size, size))
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


@_our_limit()  # round all the threads, so that none puts it back early
def unreadable(paths: Sequence[Path]) -> list[str]:
    """What is wrong with each file; empty for one that opens."""

    def fault(path: Path) -> str:
        try:
            open_picture(path, 64)
        except StyleRecError as error:
            return str(error)
        return ""

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(fault, paths))
