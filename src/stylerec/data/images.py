"""Opens a picture's file as a person sees it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageOps

from stylerec.errors import StyleRecError

LARGEST = 1024  # pixels a side; no network here looks closer
Image.MAX_IMAGE_PIXELS = 250_000_000  # Pillow's own limit is below what some phones take


def open_picture(path: Path, size: int = LARGEST) -> Image.Image:
    """In RGB, upright, on white if it is transparent, and shrunk to `size` if it is larger."""
    try:
        with Image.open(path) as stored:
            stored.draft(None, (size, size))  # a large JPEG is never decoded whole
            image = ImageOps.exif_transpose(stored)
            if image.mode.startswith("I;16"):
                image = image.convert("I").point(lambda value: value / 256).convert("L")
            image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    except FileNotFoundError:
        raise StyleRecError("no such file") from None
    except Image.DecompressionBombError:
        raise StyleRecError("over 500 million pixels") from None
    except OSError, SyntaxError, ValueError:  # Pillow raises all three for a damaged file
        raise StyleRecError("not a readable picture") from None
    image.thumbnail((size, size))
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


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
