"""The two files of a saved model, and the checks made on reading them."""

import json
from pathlib import Path
from typing import Any

from safetensors.numpy import load_file, save_file

from stylerec.compute import pick_device
from stylerec.errors import StyleRecError
from stylerec.files import content_digest, locked, replacing
from stylerec.saving.migration import from_format_1
from stylerec.saving.tree import Reader, Writer

FORMAT_VERSION = 2
SETTINGS, NUMBERS = "model.json", "model.safetensors"


def save_model(model: Any, folder: str | Path) -> None:
    """Write a fitted model into `folder`, in place of any model that this function put there."""
    folder, writer = Path(folder).expanduser(), Writer()
    _require_ours(folder)
    tree = writer.write(model)
    with locked(folder), replacing(folder / SETTINGS) as text, replacing(folder / NUMBERS) as data:
        save_file(writer.arrays, data)
        data.chmod(folder.stat().st_mode & 0o666)  # safetensors lets only the owner read
        record = {"format_version": FORMAT_VERSION, "sha256": content_digest(data), "model": tree}
        text.write_text(json.dumps(record), "utf-8")


def _require_ours(folder: Path) -> None:
    """Hugging Face gives its weights the same name, and other programs their settings."""
    try:
        record = json.loads((folder / SETTINGS).read_bytes())
        is_ours = {"format_version", "sha256", "model"} <= set(record)
    except OSError, ValueError, TypeError:
        is_ours = False
    if is_ours and (folder / "config.json").exists() and (folder / NUMBERS).exists():
        is_ours = content_digest(folder / NUMBERS) == record["sha256"]
    for name in () if is_ours else (NUMBERS, SETTINGS):
        if (folder / name).exists():
            raise StyleRecError(
                f"{folder / name} is not from save_model, and would be lost. Name another folder."
            )


def load_model(folder: str | Path, device: str = "auto") -> Any:
    """The model that `save_model` or a chapter wrote into `folder`."""
    folder = Path(folder).expanduser()
    for name in (SETTINGS, NUMBERS):
        if not (folder / name).is_file():
            raise StyleRecError(f"{folder} holds no saved model: it has no {name}.")
    try:
        record = json.loads((folder / SETTINGS).read_bytes())
        if (version := record["format_version"]) not in (1, FORMAT_VERSION):
            raise StyleRecError(
                f"The model in {folder} has format version {version}, and this stylerec reads "
                f"up to {FORMAT_VERSION}. Upgrade stylerec."
            )
        if content_digest(folder / NUMBERS) != record["sha256"]:
            raise StyleRecError(f"{folder / NUMBERS} is damaged, or belongs to another model.")
        tree = from_format_1(record["model"]) if version == 1 else record["model"]
        return Reader(load_file(folder / NUMBERS), pick_device(device)).read(tree)
    except StyleRecError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise StyleRecError(f"{folder / SETTINGS} is damaged ({error!r}).") from None
