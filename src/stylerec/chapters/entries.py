"""Finds the classes that the `models` parameter names, and calls them so that a fault is named."""

import ast
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field, replace
from importlib import import_module, invalidate_caches
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from scipy import sparse

from stylerec.chapters import EXPORTS, Settings
from stylerec.errors import StyleRecError, check_name
from stylerec.files import PACKAGE, content_digest

ONE = r"\s*(.+?):(\w+)(\((?:[^()]|\([^()]*\))*\))?\s*(?:,|$)"
TAKEN = {*" ".join(EXPORTS.values()).split(), "prior", "panel", "occasions"}
IMPORTED: dict[str, tuple[Path, str]] = {}  # her modules in this process, with their files' digests


class Address(NamedTuple):
    """Such as `mine.py:Mine(neighbours=30)`."""

    place: str  # a file, or a module
    name: str
    arguments: dict[str, Any]

    def __str__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.place}:{self.name}" + (f"({given})" if given else "")

    @property
    def file(self) -> Path | None:
        return Path(self.place).expanduser() if self.place.endswith(".py") else None


def addresses(models: str) -> list[Address]:
    """The parts of a `models` parameter. Nothing is imported."""
    if re.sub(ONE, "", models).strip():
        raise StyleRecError(
            f"Write models as mine.py:Mine or my.module:Mine, with commas between them, not {models!r}."
        )
    found = [Address(place, name, _literals(call)) for place, name, call in re.findall(ONE, models)]
    names = [address.name for address in found]
    for name in names:
        if name in TAKEN or names.count(name) > 1:
            raise StyleRecError(f"Two models would have the name {name}. Rename your class.")
    return found


def _literals(call: str) -> dict[str, Any]:
    try:
        match ast.parse(f"_{call or '()'}", mode="eval").body:
            case ast.Call(args=[], keywords=keywords) if all(k.arg for k in keywords):
                return {str(k.arg): ast.literal_eval(k.value) for k in keywords}
    except SyntaxError, ValueError:
        pass
    raise StyleRecError(f"Write a model's arguments as (size=10, kind='short'), not {call}.")


@dataclass(frozen=True)
class Entry:
    """A reader's class, with its arguments.

    It holds them in a closure, as `fit` does the fitted model. `cached` cannot vouch for a closure, so
    it stores nothing that an entry has touched, and an edit to the class always counts.
    """

    name: str
    make: Callable[[int], Any]  # from a seed
    is_seeded: bool
    sources: dict[str, str] = field(default_factory=dict)  # a digest of each of her modules

    @classmethod
    def of(cls, kind: type, /, **arguments: Any) -> Entry:
        if not isinstance(kind, type):
            raise StyleRecError(f"Give the class itself, and not a {type(kind).__name__}.")
        name, signature = kind.__name__, inspect.signature(kind)
        is_seeded = "seed" in signature.parameters and "seed" not in arguments

        def given(seed: int) -> dict[str, Any]:
            return deepcopy(arguments) | ({"seed": seed} if is_seeded else {})

        try:
            signature.bind(**given(0))
        except TypeError as error:
            raise StyleRecError(
                f"{name} cannot be made: {error}. Give its arguments by name, as in {name}(size=10)."
            ) from None
        if not hasattr(kind, "fit") or not (hasattr(kind, "score") or hasattr(kind, "predict")):
            raise StyleRecError(
                f"{name} needs two methods: fit, and score (or predict, for personas)."
            )
        return cls(name, lambda seed: kind(**given(seed)), is_seeded)

    def seeds(self, settings: Settings) -> range:
        return settings.seeds[: None if self.is_seeded else 1]

    def fit(
        self, seed: int, train: object, validation: object, *methods: str
    ) -> Callable[[object, tuple[int, int]], np.ndarray]:
        """Fit a new instance on copies. Return the first of `methods` that it has, under a check."""
        from stylerec.compute import seeded  # imports torch, which reading a parameter must not

        with _blaming(f"{self.name}.fit"), seeded(seed):
            model = self.make(seed)
            wanted = "validation" in inspect.signature(model.fit).parameters
            model.fit(deepcopy(train), **({"validation": deepcopy(validation)} if wanted else {}))
        method = next((name for name in methods if hasattr(model, name)), methods[0])

        def answer(asked: object, shape: tuple[int, int]) -> np.ndarray:
            with _blaming(who := f"{self.name}.{method}"), seeded(seed):
                found = getattr(model, method)(deepcopy(asked))
            return _numbers(found, shape, who)

        return answer


def _numbers(found: Any, shape: tuple[int, int], who: str) -> np.ndarray:
    """A new array of floats, from an array of any kind or a tensor."""
    found = found.toarray() if sparse.issparse(found) else found
    found = found.detach().cpu().numpy() if hasattr(found, "detach") else found
    try:
        numbers = np.array(found, np.float32 if np.asarray(found).dtype == np.float32 else float)
    except TypeError, ValueError:
        numbers = None
    if numbers is None or found is None:
        raise StyleRecError(f"{who} must return an array of numbers, not {type(found).__name__}.")
    if numbers.shape != shape:
        raise StyleRecError(f"{who} returned the shape {numbers.shape}, which should be {shape}.")
    if not (finite := np.isfinite(numbers)).all():
        raise StyleRecError(
            f"{who} returned NaN or infinity in {(~finite).sum():,} of {finite.size:,} places. Look "
            "for a division by zero, or the log of zero. It need not mask any item."
        )
    return numbers


@contextmanager
def _blaming(who: str) -> Iterator[None]:
    """Say what her code raised, and on which of her lines."""
    try:
        yield
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        files = [f.filename for f in frames if not f.filename.startswith((str(PACKAGE), "<frozen"))]
        hers = [f for f in frames if f.filename in files[:1] and "importlib" not in f.filename]
        where = f"\n  {hers[-1].filename}, line {hers[-1].lineno}: {hers[-1].line}" if hers else ""
        raise StyleRecError(f"{who} raised {type(error).__name__}: {error}{where}") from error


def require_export(settings: Settings, built_in: list[str]) -> None:
    """Before any training, refuse a slip in `models`, or an `export_model` that there will not be."""
    settings.require_export([*built_in, *(entry.name for entry in entries(settings))])


def entries(settings: Settings) -> list[Entry]:
    """Those of a notebook's `models`, if it has that parameter."""
    return [load(address) for address in addresses(getattr(settings, "models", ""))]


def names(settings: Settings) -> list[str]:
    """Nothing is imported, so a file that is being edited cannot stop a run that has tested it."""
    return [address.name for address in addresses(getattr(settings, "models", ""))]


def load(address: Address) -> Entry:
    if (file := address.file) and not file.is_file():
        raise StyleRecError(f"There is no file {address.place}, in which to find {address.name}.")
    # As for a script, its neighbours can be imported; but they hide no installed module.
    if (folder := str(file.resolve().parent if file else Path.cwd())) not in sys.path:
        sys.path.append(folder)
    with _blaming(f"Importing {address.place}"), _tracking(address.place.partition(".")[0]):
        module = _run(file.resolve()) if file else import_module(address.place)
    classes = [name for name, value in vars(module).items() if isinstance(value, type)]
    check_name(address.name, classes, f"class in {address.place}")
    entry = Entry.of(getattr(module, address.name), **address.arguments)
    sources = {_shown(name, path): digest for name, (path, digest) in IMPORTED.items()}
    return replace(entry, name=address.name, sources=sources)


def _shown(module: str, file: Path) -> str:
    return f"{module}/{file.name}" if file.stem == "__init__" else file.name


@contextmanager
def _tracking(package: str) -> Iterator[None]:
    """Note which of her modules the block imports. Once one is edited, all are imported afresh."""
    if any(not file.exists() or content_digest(file) != old for file, old in IMPORTED.values()):
        while IMPORTED:
            sys.modules.pop(IMPORTED.popitem()[0], None)
    invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sorted(sys.modules.keys() - before):
            file = Path(vars(sys.modules[name]).get("__file__") or "")
            roots = (sys.prefix, sys.base_prefix)
            installed = "site-packages" in file.parts or any(map(file.is_relative_to, roots))
            is_hers = not installed or name.startswith("_own_") or name.partition(".")[0] == package
            if is_hers and file.suffix == ".py" and file.is_file() and PACKAGE not in file.parents:
                IMPORTED[name] = (file, content_digest(file))


def _run(file: Path) -> ModuleType:
    """From the source itself, since Python's own bytecode cache can miss a quick edit."""
    if (name := f"_own_{file.stem}_{crc32(bytes(file))}") not in sys.modules:
        sys.modules[name] = module = ModuleType(name)
        module.__file__ = str(file)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
