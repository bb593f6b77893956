"""Opens a text file or a workbook as records: lists of cells, numbered as a spreadsheet's rows."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from compression import bz2, gzip, lzma, zlib, zstd
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice

import pyarrow as pa
from bs4 import UnicodeDammit
from pyarrow import csv as arrow_csv
from python_calamine import CalamineError, CalamineWorkbook

from stylerec.data.sources import SHEETS, Source
from stylerec.errors import StyleRecError

type Records = Iterator[list[str]]
type Reading = Callable[[int], Records]  # given how many records may be malformed titles

SEPARATORS = ",;\t|"
UNPACK: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
    ".zst": zstd.decompress,
}
DAMAGED = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile)
# Western European text has an accent here and there. Other text, read as that, is runs of them.
MISREAD = re.compile(r"[^\x00-\x7f]{4,}|[ÂÃ][^\x00-\x7f]|â€|\x00|[a-zà-ÿ][¹³¿±¶¼¾][a-zà-ÿ]")


@dataclass(frozen=True)
class Delimited:
    """A `Reading` of UTF-8 text by one separator."""

    text: bytes = field(repr=False)
    separator: str
    quotes: str
    keep_spaces: bool

    def __call__(self, n_titles: int) -> Records:
        read = partial(
            csv.reader,
            io.TextIOWrapper(io.BytesIO(self.text), "utf-8"),
            delimiter=self.separator,
            quoting=csv.QUOTE_NONE if self.quotes == "none" else csv.QUOTE_MINIMAL,
            escapechar="\\" if self.quotes == "backslash" else None,
            skipinitialspace=not self.keep_spaces,
        )
        return chain(islice(read(), n_titles), read(strict=True))

    def grid(self, n_titles: int, width: int) -> pa.Table | None:
        """The records below the titles, all at once, if nothing is quoted and all have `width` cells.

        Arrow is far quicker than the csv module, but it lets a stray quote pass.
        """
        if self.quotes == "backslash" or (self.quotes != "none" and b'"' in self.text):
            return None
        names = list(map(str, range(width)))
        try:
            return arrow_csv.read_csv(
                pa.BufferReader(self.text),
                arrow_csv.ReadOptions(use_threads=False, skip_rows=n_titles, column_names=names),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, quote_char=False, ignore_empty_lines=False
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(names, pa.large_string())
                ),
            )
        except pa.ArrowInvalid:
            return None


def readings(source: Source, keep_spaces: bool = False) -> dict[str, Reading]:
    """The ways in which the file may hold a table: by each separator, or by each sheet's name."""
    if source.path.suffix.lower() in SHEETS:
        return _sheets(source)
    text = _unpacked(source)
    if source.option("encoding") or not text.isascii() or b"\0" in text[:100]:
        text = _decoded(source, text).encode(errors="replace")
    return {s: Delimited(text, s, source.option("quotes"), keep_spaces) for s in SEPARATORS}


def _unpacked(source: Source) -> bytes:
    if not (path := source.path).is_file():
        raise StyleRecError(f"{path.name} is a folder or a broken link. It must be one file.")
    content = path.read_bytes()
    try:
        if path.suffix.lower() != ".zip":
            return UNPACK.get(path.suffix.lower(), bytes)(content)
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/", n)]
            if len(names) == 1:
                return archive.read(names[0])
    except (*DAMAGED, zlib.error, lzma.LZMAError, zstd.ZstdError):
        raise StyleRecError(f"{path.name} cannot be unpacked. It may be cut short.") from None
    raise StyleRecError(f"{path.name} holds {len(names)} files, not one. Unpack it first.")


def _decoded(source: Source, content: bytes) -> str:
    if encoding := source.option("encoding"):
        try:
            return content.decode(encoding).removeprefix("\N{BYTE ORDER MARK}")
        except (LookupError, UnicodeError) as error:
            message = f"{source.path.name} cannot be read as {encoding}: {error}."
            raise source.refusal(message, encoding="ITS ENCODING") from None
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf"
    if not encoding.startswith("utf") or "\x00" in text[:100]:
        odd = (
            MISREAD.search(text)
            if encoding in ("windows-1252", "utf-8")
            else re.search("[^ -~\\s]+", text)
        )
        if odd:
            raise source.refusal(
                f"{source.path.name}, line {text.count('\n', 0, odd.start()) + 1}: the file is not "
                f"UTF-8, and {odd[0][:20]!r} is not Western European. Save it as UTF-8, or name its "
                "encoding, such as cp1250, cp1251, gbk or utf-16-le.",
                encoding="ITS ENCODING",
            )
    return text


def _sheets(source: Source) -> dict[str, Reading]:
    try:
        with CalamineWorkbook.from_path(source.path) as book:
            names = [name for name in book.sheet_names if source.option("sheet") in ("", name)]
            if not names:
                message = f"{source.path.name}'s sheets are {', '.join(book.sheet_names)}."
                raise source.refusal(message, sheet=book.sheet_names[0])
            read = partial(book.get_sheet_by_name, load_merged_cells=False)
            sheets = {name: read(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError:
        raise StyleRecError(f"{source.path.name} is not a workbook that can be opened.") from None
    return {name: partial(_sheet_records, rows) for name, rows in sheets.items()}


def _sheet_records(rows: Sequence[Sequence[object]], n_titles: int) -> Records:
    """A workbook keeps every number as a float of 15 digits, so a longer id shows as 1e+16."""
    for row in rows:
        yield [f"{cell:.15g}" if type(cell) in (int, float) else str(cell) for cell in row]
