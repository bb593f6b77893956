"""The only classes that a saved model may name. A name here is part of the stored format."""

from collections.abc import Collection
from dataclasses import fields
from importlib import import_module

from stylerec.errors import StyleRecError

MODULES = {
    "data.clicks": "Clicks",
    "data.timed": "TimedClicks",
    "recommenders.arrivals": "Arrivals",
    "recommenders.baselines": "Popularity CoOccurrence ItemCosine EASE",
    "recommenders.carousels": "Carousels",
    "recommenders.factors": "IALS",
    "recommenders.slim": "CollectiveSLIM",
    "recommenders.timely": "RecentPopularity Season Seasonal SeasonalEASE",
    "recommenders.titled": "TitledEASE",
    "personas.backbones": "Pixels InHouse Pretrained",
    "personas.head": "Head",
    "personas.ridge": "RidgeHead",
    "personas.serving": "PersonaModel",
    "scr.model": "SCR",
    "scr.profiles": "TextEncoder",
    "scr.restyler": "Restyler",
    "scr.steering": "Steered",
    "whisper.clip": "ProjectedEncoder",
    "whisper.encoder": "FrozenEncoder",
    "whisper.fusion": "Fusion",
    "whisper.matchers": "RandomMatcher PopularMatcher BM25 ExpandedBM25 ZeroShot",
    "whisper.full": "Whisper",
    "whisper.lite": "WhisperLite",
    "whisper.pairs": "Pairs",
    "whisper.residual": "ResidualTowers",
    "whisper.serving": "Search",
    "whisper.tuned": "TunedEncoder",
    "dpp.averaged": "BayesianMixture",
    "dpp.full_rank": "FullRankDPP",
    "dpp.logistic": "LogisticFactors",
    "dpp.long_tail": "LongTail",
    "dpp.mixture": "MixtureDPP",
    "dpp.models": "LowRankDPP BayesianDPP",
    "dpp.nonsymmetric": "NonsymmetricDPP",
    "dpp.poisson": "PoissonFactors",
    "dpp.rules": "AssociationRules",
    "dpp.sections": "SectionPopularity",
    "storefront.pipeline": "Storefront",
}
HOMES = {name: f"stylerec.{home}" for home, names in MODULES.items() for name in names.split()}


def name_of(kind: type) -> str:
    if HOMES.get(kind.__name__) != kind.__module__:
        raise StyleRecError(
            f"A {kind.__name__} cannot be saved. The library's page lists what can."
        )
    return kind.__name__


def named(name: str) -> type:
    if name not in HOMES:
        raise StyleRecError(f"The saved model names {name!r}, which this stylerec does not know.")
    return getattr(import_module(HOMES[name]), name)


def stored(kind: type) -> tuple[list[str], list[str]]:
    """What a class stores: its settings, and what it and its bases list under `learns`."""
    learnt = [name for base in kind.__mro__[::-1] for name in vars(base).get("learns", ())]
    return [field.name for field in fields(kind)], learnt


def require_fields(kind: type, found: Collection[str], whose: str) -> None:
    declared = [name for names in stored(kind) for name in names]
    problems = [f"lacks {name}" for name in declared if name not in found]
    problems += [f"has {name}, which it does not store" for name in found if name not in declared]
    if problems:
        raise StyleRecError(f"{whose} {kind.__name__} {' and '.join(problems)}.")
