"""The site's figures. Each fits the screen, and a phone gets the one that was drawn for it."""

import base64
import hashlib
import html
import io
import re
from pathlib import Path

from nbformat import NotebookNode
from PIL import Image

from stylerec.book.runner import pages
from stylerec.errors import StyleRecError


def markup(book: Path, alt: str, wide: bytes, phone: bytes | None) -> str:
    """Write the pictures into the book, and return the HTML that shows them."""
    address, size = _write(book, wide, "png")
    image = f'<img src="{address}" {size} alt="{html.escape(alt)}">'
    if phone:
        source = '<source media="(max-width: 600px)" srcset="{}" {}>'
        image = f"<picture>{source.format(*_write(book, phone, 'webp'))}{image}</picture>"
    return f'<a class="drawing" href="{address}">{image}</a>'


def as_markup(book: Path, page: NotebookNode) -> None:
    """MyST-NB would ignore an output's alt text, and its second picture."""
    for output in _figures(page):
        output.data, output.metadata = {"text/html": _of_output(book, output)}, {}


def fill_in(book: Path, intro: Path) -> None:
    """Replace a line such as `% picture: 07_storefront Headed rows` by that page's figure.

    It is the last of those whose alt text starts with these words.
    """

    def picture(line: re.Match[str]) -> str:
        path = book / f"{line[1]}.ipynb"
        outputs = _figures(pages.read(path)) if path.exists() else []
        if not (found := [output for output in outputs if _alt(output).startswith(line[2])]):
            raise StyleRecError(f"book/{intro.name} asks for a figure that is not there: {line[0]}")
        return _of_output(book, found[-1])

    intro.write_text(
        re.sub(r"(?m)^% picture: (\S+) (.*)$", picture, intro.read_text("utf-8")), "utf-8"
    )


def _figures(page: NotebookNode) -> list[NotebookNode]:
    outputs = (output for cell in pages.code_cells(page) for output in cell.outputs)
    return [output for output in outputs if _alt(output)]


def _alt(output: NotebookNode) -> str:
    return output.get("metadata", {}).get("image/png", {}).get("alt", "")


def _of_output(book: Path, output: NotebookNode) -> str:
    both = output.data["image/png"], output.metadata.get("phone", "")
    return markup(book, _alt(output), *map(base64.b64decode, both))


def _write(book: Path, picture: bytes, suffix: str) -> tuple[str, str]:
    """Its address, and its size as attributes, so that the page does not jump as it loads."""
    address = f"_static/figures/{hashlib.sha256(picture).hexdigest()[:16]}.{suffix}"
    (book / address).parent.mkdir(parents=True, exist_ok=True)
    (book / address).write_bytes(picture)
    return address, 'width="{}" height="{}"'.format(*Image.open(io.BytesIO(picture)).size)
