"""Keeps the results of costly steps, keyed by the content of their inputs and of their code."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from scipy import sparse

from stylerec.chapters.fingerprints import code_digest, read_package
from stylerec.files import content_digest, replacing, results_cache

LIBRARIES = (
    "numpy",
    "pandas",
    "scipy",
    "scikit-learn",
    "torch",
    "timm",
    "transformers",
    "gensim",
    "rdata",
)
# Code counts by its source if it is ours, and by its version if it is one of these.
VOUCHED = {
    "stylerec",
    *LIBRARIES,
    "sklearn",
    "pyarrow",
    "tokenizers",
    "torchvision",
    *sys.stdlib_module_names,
}
CODE = (type, FunctionType, type(cache(len)))  # what pickle stores by its name alone
AS_IMPORTED = read_package()


def cached[**P, R](step: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Return `step(*args, **kwargs)`, from disk if this very call has been made before.

    `step` may be a bound method, as in `model = cached(model.fit, clicks)`; use what it returns.
    A `Path` among the inputs counts by its content. A call is not cached if its code cannot be
    vouched for: code from a notebook or from your own module, or library code that was edited after
    it was imported.
    """
    key = _Key()
    key.dump((step, args, kwargs))
    if key.unvouched:
        return step(*args, **kwargs)
    path = results_cache() / f"{step.__name__}-{key.hexdigest()}.pickle"
    if path.exists():
        with suppress(Exception), path.open("rb") as stream:  # a damaged file can raise anything
            return pickle.load(stream)
    result = step(*args, **kwargs)
    with replacing(path) as scratch, scratch.open("wb") as stream:
        pickle.dump(result, stream, protocol=5)
    return result


class _Key(pickle.Pickler):
    """Pickles into a hash, with arrays, files and the library's code replaced by their content."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256(ascii(versions()).encode())
        super().__init__(SimpleNamespace(write=self.hash.update), protocol=4)
        self.fast = True  # no memo: equal values hash alike whether or not they are one object
        self.unvouched = False
        self.on_disk = read_package()

    def hexdigest(self) -> str:
        return self.hash.hexdigest()[:32]

    def persistent_id(self, obj: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and isinstance(obj, torch.Tensor):
            obj = obj.detach().cpu().numpy()
        if isinstance(obj, np.ndarray) and not obj.dtype.hasobject:
            return [
                str(obj.dtype),
                obj.shape,
                hashlib.sha256(obj.ravel().view(np.uint8).data).hexdigest(),
            ]
        if isinstance(obj, sparse.csr_array):
            return [obj.shape, obj.data, obj.indices, obj.indptr]
        if isinstance(obj, set | frozenset):  # its order differs from one process to the next
            return [type(obj).__name__, *sorted(obj, key=repr)]
        if isinstance(obj, Path):
            return [content_digest(obj)]
        if isinstance(obj, CODE):
            package, name = obj.__module__.partition(".")[0], getattr(obj, "__qualname__", "<")
            if "<" in name or package not in VOUCHED:
                self.unvouched = True
                return []
            if package == "stylerec":
                return [name, self._digest(obj.__module__, name)]
        return None

    def _digest(self, module: str, name: str) -> str:
        digest = _as_imported(module, name)
        if self.on_disk != AS_IMPORTED and _code_digest(module, name, self.on_disk) != digest:
            self.unvouched = True
        return digest


def _code_digest(module: str, name: str, sources: dict[str, bytes]) -> str:
    return code_digest(f"import {module}\n{module}.{name}", sources)


@cache
def _as_imported(module: str, name: str) -> str:
    return _code_digest(module, name, AS_IMPORTED)


@cache
def versions() -> dict[str, str]:
    """Those of the libraries that decide a result."""
    return {name: version(name) for name in LIBRARIES}
