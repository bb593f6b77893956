"""What a run leaves so that it can be set beside another: what made it, and each case's score."""

import hashlib
import json
import platform
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from stylerec.chapters import Settings
from stylerec.chapters.cache import AS_IMPORTED, versions
from stylerec.chapters.fingerprints import code_digest
from stylerec.data.catalogue import data_digests, parse
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import HeldOut
from stylerec.files import replacing

RECORD, SCORES = "run.json", "cases.parquet"
KEY = ["dataset", "model", "metric"]

type Scores = Mapping[tuple[str, str, str], np.ndarray]  # by KEY: a value for each case


def digest_of(cases: Iterable[str], items: Iterable[str], right: object) -> str:
    """Equal only for the same cases in the same order, with the same candidates and answers."""
    rows, columns, values = sparse.find(sparse.csr_array(right))
    answers = sorted(zip(rows.tolist(), columns.tolist(), values.round(6).tolist(), strict=True))
    return _digest([list(map(str, cases)), list(map(str, items)), answers])


def digest_of_users(users: HeldOut) -> str:
    return digest_of(users.shown.users, users.shown.items, users.hidden)


@dataclass
class Record:
    parameters: dict[str, object]
    data: dict[str, str]  # this and the next two hold digests: by data set,
    code: dict[str, str]  # by module of the library, or file of the reader's,
    cases: dict[str, str]  # and of each data set's test cases
    versions: dict[str, str]

    @classmethod
    def of(cls, settings: Settings, cases: Mapping[str, str], own: Mapping[str, str]) -> Record:
        """Where the `cases` are not known, only the same data and parameters are sure to give them."""
        parameters = {name: value for name, value in vars(settings).items() if name != "output_dir"}
        data = {_label(name): _digest(data_digests(name)) for name in parse(settings.data)}
        known = {name: digest or _digest([parameters, data]) for name, digest in cases.items()}
        libraries = {"python": platform.python_version(), **versions()}
        return cls(parameters, data, _library() | dict(own), known, libraries)


def save_run(folder: Path, record: Record, scores: Scores) -> None:
    """SCORES has a row for each model and metric. It holds no id: a case is known by its place."""
    rows = [(*key, values) for key, values in scores.items()]
    with replacing(folder / RECORD) as text, replacing(folder / SCORES) as table:
        pd.DataFrame(rows, columns=[*KEY, "scores"]).to_parquet(table, compression="zstd")
        text.write_text(json.dumps(asdict(record), indent=1, default=str), "utf-8")


def load_run(folder: Path) -> tuple[Record, Scores]:
    try:
        record = Record(**json.loads((folder / RECORD).read_bytes()))
        return record, pd.read_parquet(folder / SCORES).set_index(KEY)["scores"].to_dict()
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise StyleRecError(
            f"{folder} has no readable {RECORD} and {SCORES} ({error}). Run its chapter again."
        ) from None


@cache
def _library() -> dict[str, str]:
    """A digest of each module that can decide a score. Comments and layout do not count."""
    modules = sorted(name for name in AS_IMPORTED if not name.startswith("stylerec.book"))
    return {name: code_digest(AS_IMPORTED[name].decode(), {}) for name in modules}


def _label(name: str) -> str:
    return Path(name).expanduser().resolve().name


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=str).encode()).hexdigest()
