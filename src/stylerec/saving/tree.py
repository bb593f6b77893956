"""Turns a model into a tree of JSON values and a set of named arrays, and back."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor, nn

from stylerec.errors import StyleRecError
from stylerec.files import content_digest
from stylerec.saving import kinds


class Writer:
    """Anything but a plain value or a list becomes `{kind: content}`."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def write(self, value: Any) -> Any:
        match value:
            case np.generic():
                return value.item()
            case None | bool() | int() | float() | str():
                return value
            case list():
                return list(map(self.write, value))
            case tuple():
                return {"tuple": self.write(list(value))}
            case dict():
                return {"dict": self._each(value)}
            case Path():
                return {"path": str(value.resolve()), "files": _network_files(value)}
            case np.ndarray():
                self.arrays[name := str(len(self.arrays))] = np.asarray(value, order="C")
                return {"array": name}
            case Tensor():
                return {"tensor": self.write(value.detach().cpu().numpy())}
            case sparse.csr_array():
                parts = [value.data, value.indices, value.indptr, value.shape]
                return {"sparse": self.write(parts)}
            case pd.Index():
                return {"index": value.tolist()}
            case pd.DataFrame():
                return {"table": self.write([value.to_numpy(), value.index, value.columns])}
        name = kinds.name_of(type(value))
        fields = {k: v for k, v in vars(value).items() if not k.startswith("_")}
        kinds.require_fields(type(value), fields, "Only a fitted model can be saved. This")
        if fields.get("unfrozen"):
            raise StyleRecError("A Head that trains earlier layers too cannot be saved.")
        networks = {
            k: fields.pop(k).state_dict() for k, v in [*fields.items()] if isinstance(v, nn.Module)
        }
        return {"object": [name, self._each(fields), self._each(networks)]}

    def _each(self, values: dict[str, Any]) -> dict[str, Any]:
        return {key: self.write(value) for key, value in values.items()}


class Reader:
    """A class that holds networks makes blank ones in `rebuild`, and their weights are loaded here."""

    def __init__(self, arrays: dict[str, np.ndarray], device: str) -> None:
        self.arrays, self.device = arrays, device

    def read(self, tree: Any) -> Any:
        match tree:
            case list():
                return list(map(self.read, tree))
            case {"tuple": values}:
                return tuple(self.read(values))
            case {"dict": values}:
                return self._each(values)
            case {"path": text}:
                now = _network_files(Path(text))
                if now and any(now.get(name) != was for name, was in tree.get("files", {}).items()):
                    raise StyleRecError(
                        f"The network in {text} has changed since this model was saved. Put the old "
                        "one back, or fit the model again."
                    )
                return Path(text)
            case {"array": name}:
                return self.arrays[name]
            case {"tensor": array}:
                return torch.from_numpy(self.read(array))
            case {"sparse": parts}:
                *arrays, shape = self.read(parts)
                matrix = sparse.csr_array(tuple(arrays), shape=shape)
                matrix.check_format()
                return matrix
            case {"index": values}:
                return pd.Index(values)
            case {"table": parts}:
                return pd.DataFrame(*self.read(parts))
            case {"object": [name, fields, networks]}:
                return self._object(kinds.named(name), self._each(fields), self._each(networks))
            case dict():
                raise ValueError(f"unknown entry {list(tree)}")
        return tree

    def _object(self, kind: type, fields: dict[str, Any], weights: dict[str, Any]) -> Any:
        kinds.require_fields(kind, [*fields, *weights], "The saved")
        if "device" in fields:
            fields = {
                k: v.to(self.device) if isinstance(v, Tensor) else v for k, v in fields.items()
            }
            fields["device"] = self.device
        settings, learnt = kinds.stored(kind)
        model = kind(**{name: fields.get(name) for name in settings})  # None for a network
        vars(model).update({name: fields[name] for name in learnt if name in fields})
        if weights:
            with torch.random.fork_rng():
                model.rebuild(weights)
        for name, state in weights.items():
            getattr(model, name).load_state_dict(state)
            getattr(model, name).to(self.device).eval().requires_grad_(False)
        return model

    def _each(self, trees: dict[str, Any]) -> dict[str, Any]:
        return {key: self.read(tree) for key, tree in trees.items()}


def _network_files(folder: Path) -> dict[str, str]:
    """The digests of a pre-trained network's weights, settings and vocabulary."""
    ends = (".safetensors", ".bin", ".json", ".txt", ".model")
    return {file.name: content_digest(file) for file in folder.glob("*") if file.suffix in ends}
