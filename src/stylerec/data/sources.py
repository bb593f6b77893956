"""Which file holds each of a shop's tables, and what its optional shop.yml says about it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import yaml

from stylerec.data.shop import OPTIONAL_COLUMNS, REQUIRED_COLUMNS
from stylerec.errors import StyleRecError, check_name

type Stated = Mapping[str, str | list[str]]  # one table's line of shop.yml

SHOP_FILES = ("shop.yml", "shop.yaml")
PLAIN = (".csv", ".tsv", ".parquet")  # these win over another file of the same name
SHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")
READABLE = (*PLAIN, ".txt", *SHEETS, *PACKED)
UNREADABLE = (
    ".json",
    ".jsonl",
    ".ndjson",
    ".feather",
    ".numbers",
    ".7z",
    ".rar",
    ".sql",
    ".xlsb",
    ".tab",
    ".pq",
)

EVENTS = ("like", "undo", "ignore")
ORDERS = (*EVENTS, "undone_by", "unrelated", "per_order")
LISTS = (*EVENTS, "undone_by", "unrelated", "guests", "unrated", "scale", "personas", "skip_empty")
FILE_OPTIONS = ("file", "sheet", "encoding", "quotes", "skip_empty")
OPTIONS = {
    "items": ("style_separator", "repeats"),
    "interactions": ("date_format", "since", "until", "scale", "guests", "unrated", *ORDERS),
    "ratings": ("personas", "scale"),
    "votes": ("personas",),
    "requests": ("scale",),
    "baskets": ORDERS,
    "carts": ORDERS,
}
CHOICES = {"quotes": ("csv", "backslash", "none"), "repeats": ("refuse", "merge")}


@dataclass(frozen=True)
class Source:
    """The file behind one table. A file that is no table of a shop has no `table`."""

    path: Path
    table: str = ""
    stated: Stated = field(default_factory=dict)

    def option(self, key: str, default: str = "") -> str:
        return str(self.stated.get(key, default))

    def listed(self, key: str) -> list[str]:
        return list(self.stated.get(key, []))

    def heading(self, column: str) -> str:
        """What the file calls one of our columns. It is empty if that is not to be read."""
        return plain_name(self.option(column, column))

    def line(self, **changes: object) -> str:
        """The table's whole line of shop.yml, with these changes."""
        settings = yaml.safe_dump(
            {**self.stated, **changes},
            default_flow_style=True,
            sort_keys=False,
            allow_unicode=True,
            width=math.inf,
        )
        return f"{self.table}: {settings.strip()}"

    def refusal(self, message: str, **changes: object) -> StyleRecError:
        """An error that ends with the line of shop.yml that would settle it, if there is one."""
        if changes and self.table:
            how = f"in place of its line for {self.table}" if self.stated else "in the folder"
            message += f" To settle it, put this in shop.yml, {how}:\n    {self.line(**changes)}"
        return StyleRecError(message)

    def refuse(self, column: pd.Series, bad: pd.Series, problem: str, **changes: object) -> None:
        """Stop at the first bad cell of a column, and say where it is."""
        if bad.any():
            row, name = bad.idxmax(), self.option(str(column.name), str(column.name))
            more = f" The column has {bad.sum():,} such cells." if bad.sum() > 1 else ""
            place = f"{self.path.name}, row {row}, column {name}"
            raise self.refusal(f"{place}: {column[row][:80]!r} {problem}.{more}", **changes)


def plain_name(text: str) -> str:
    """Case, spaces and underscores do not count in a name."""
    return "_".join(text.lower().replace("_", " ").split())


def locate(folder: Path, table: str) -> Source | None:
    """The file that shop.yml names for a table, or else the one that is named after it."""
    stated = read_shop_file(folder).get(table, {})
    if "file" in stated:
        if not (path := folder / str(stated["file"])).exists():
            raise StyleRecError(f"shop.yml takes {table} from {stated['file']}, which is missing.")
        return Source(path, table, stated)
    named = [path for path in table_files(folder) if _stem(path) == table]
    paths = [path for path in named if path.suffix.lower() in PLAIN] or named
    if not paths:
        if stated:
            message = f"shop.yml has a line for {table}, but the folder has no {table}.csv."
            raise Source(folder, table, stated).refusal(message, file="THE FILE")
        return None
    source = Source(paths[0], table, stated)
    if len(paths) > 1:
        message = f"The folder has both {paths[0].name} and {paths[1].name}."
        raise source.refusal(message, file=paths[0].name)
    return source


def table_files(folder: Path) -> list[Path]:
    """The files that look like tables. A spreadsheet's lock file and hidden files do not."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return [path for path in files if path.suffix.lower() in READABLE + UNREADABLE]


def is_shop(folder: Path) -> bool:
    """Whether a folder says where its items are."""
    return folder.is_dir() and (
        any((folder / name).exists() for name in SHOP_FILES)
        or "items" in map(_stem, table_files(folder))
    )


def read_shop_file(folder: Path) -> dict[str, Stated]:
    """Each table's line. Every value stays text, so a column may be named `no` or `007`."""
    paths = [folder / name for name in SHOP_FILES if (folder / name).exists()]
    if len(paths) > 1:
        raise StyleRecError("The folder has both shop.yml and shop.yaml. Keep one.")
    try:
        root = yaml.compose(paths[0].read_bytes(), yaml.BaseLoader) if paths else None
    except yaml.YAMLError as error:
        raise StyleRecError(
            f"shop.yml is not valid YAML in UTF-8: {' '.join(str(error).split())}. "
            "Put quotes round a value that holds any of % # : , [ {"
        ) from None
    tables = _entries(root, "table", tuple(REQUIRED_COLUMNS)) if root else {}
    return {table: _settings(table, node) for table, node in tables.items()}


def _settings(table: str, line: yaml.Node) -> Stated:
    keys = (*REQUIRED_COLUMNS[table], *OPTIONAL_COLUMNS[table], *FILE_OPTIONS, *OPTIONS[table])
    stated: dict[str, str | list[str]] = {}
    for key, node in _entries(line, f"setting of {table}", keys).items():
        values = node.value if key in LISTS and isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(value, yaml.ScalarNode) for value in values):
            raise _misread(node, f"{key} takes {'a list' if key in LISTS else 'one value'}.")
        stated[key] = [value.value for value in values] if key in LISTS else node.value
        if key in CHOICES and node.value not in CHOICES[key]:
            raise _misread(node, f"{key} is {' or '.join(CHOICES[key])}.")
        if key in (*REQUIRED_COLUMNS[table], "file") and not node.value.strip():
            raise _misread(node, f"{key} must not be empty.")
    return stated


def _entries(node: yaml.Node, what: str, valid: tuple[str, ...]) -> dict[str, yaml.Node]:
    """YAML lets a repeated key replace the first in silence, so the keys are read here."""
    if not isinstance(node, yaml.MappingNode):
        raise _misread(node, "write a table's line like `items: {file: orders.csv, item_id: SKU}`.")
    entries = {}
    for key, value in node.value:
        try:
            check_name(str(key.value), valid, what)
        except StyleRecError as error:
            raise _misread(key, str(error)) from None
        if key.value in entries:
            raise _misread(key, f"{key.value} is there twice. Keep one.")
        entries[key.value] = value
    return entries


def _misread(node: yaml.Node, problem: str) -> StyleRecError:
    return StyleRecError(f"shop.yml, line {node.start_mark.line + 1}: {problem}")


def _stem(path: Path) -> str:
    """`carts` for Carts.csv and for carts.csv.gz, but not for carts.old.csv."""
    name = Path(path.stem) if path.suffix.lower() in PACKED else path
    return name.stem.lower() if name.suffix.lower() in ("", *READABLE) else name.name
