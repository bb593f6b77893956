"""One point of a sweep: a chapter's models with some settings, judged on validation alone."""

import threading
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from stylerec.chapters import Settings, entries
from stylerec.chapters.cache import cached
from stylerec.chapters.results import Results
from stylerec.compute import keep_freed_memory, pick_device
from stylerec.data.catalogue import data_digests, load
from stylerec.errors import StyleRecError

type Point = tuple[object, ...]  # a value for each swept name

SWEPT = ("01_baselines", "02_personas", "03_scr", "05_whisper", "06_dpp")
ONE_AT_A_TIME = threading.Lock()  # a worker's threads share torch's random numbers, and one folder


@dataclass(frozen=True)
class Outcome:
    scores: dict[str, float] = field(default_factory=dict)  # by model
    cases: str = ""  # a digest of the validation cases
    dataset: str = ""
    error: str = ""


def pipeline(chapter: str) -> ModuleType:
    return import_module(f"stylerec.chapters.{chapter[3:]}")


def validate(chapter: str, settings: Settings, folder: Path) -> Outcome:
    """For any process to call. Paths are from `folder`. A finished point is cached; a failure is not."""
    try:
        with ONE_AT_A_TIME, chdir(folder):
            keep_freed_memory()
            module, device = pipeline(chapter), pick_device(settings.device)
            settings = settings.but(device=device, n_seeds=1, output_dir="")  # validation uses one
            named = [
                Path(v).expanduser()
                for k, v in vars(settings).items()
                if isinstance(v, str) and v and k != "data"
            ]
            content = [
                data_digests(settings.data),
                {file: d for e in entries.entries(settings) for file, d in e.sources.items()},
                [path for path in named if path.exists()],  # a network, or word vectors
            ]
            steps = module.prepare, module.validate, module.cases
            return cached(_point, *steps, module.TABLES, settings, content)
    except Exception as error:
        kind = "" if isinstance(error, StyleRecError) else f"{type(error).__name__}: "
        return Outcome(error=f"{kind}{error}")


def _point(
    prepare: Callable[..., Any],
    score: Callable[[Any], dict[str, float]],
    cases: Callable[[Any, str], str],
    tables: tuple[str, ...],
    settings: Settings,
    content: object,
) -> Outcome:
    """The steps are arguments so that their code is in the cache's key, as `content` is."""
    prepared = prepare(shop := load(settings.data, tables), settings)
    return Outcome(score(prepared), cases(prepared, "validation"), shop.name)


def compare(chapter: str, settings: Settings) -> Results:
    """The chapter's own comparison, on test. It is for the chosen point alone."""
    module, settings = pipeline(chapter), settings.but(device=pick_device(settings.device))
    module.compare(
        module.prepare(load(settings.data, module.TABLES), settings), results := Results(settings)
    )
    return results
