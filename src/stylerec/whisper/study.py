"""Fits any matcher, by its id, on one shop's requests."""

from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from stylerec.errors import check_name
from stylerec.evaluation.splits import Split
from stylerec.whisper.clip import frozen_encoder
from stylerec.whisper.encoder import FrozenEncoder, choose_encoder, require_readable
from stylerec.whisper.full import Whisper
from stylerec.whisper.fusion import Fusion
from stylerec.whisper.lite import WhisperLite
from stylerec.whisper.matchers import (
    BM25,
    ExpandedBM25,
    Matcher,
    PopularMatcher,
    RandomMatcher,
    ZeroShot,
)
from stylerec.whisper.pairs import Pairs, narrowed
from stylerec.whisper.residual import ResidualTowers
from stylerec.whisper.training import Towers
from stylerec.whisper.tuned import TunedEncoder

BASELINES: dict[str, type[Any]] = {
    "random": RandomMatcher,
    "popularity": PopularMatcher,
    "bm25": BM25,
    "bm25-expanded": ExpandedBM25,
    "zero-shot": ZeroShot,
}
MATCHERS = BASELINES | {
    "whisper": Whisper,
    "whisper-lite": WhisperLite,
    "residual": ResidualTowers,
    "ours": Fusion,
    "fine-tuned": TunedEncoder,
    "ours-large": Fusion,
}
FINE_TUNING = ("whisper", "fine-tuned", "ours-large")  # these are slow
WATCHED_ITEMS = 25_000  # the largest catalogue that is searched after every epoch


@dataclass
class Study:
    train: Pairs
    validation: Pairs | None
    encoder: str | Path
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.encoder = choose_encoder(self.encoder, self.train.texts, self.train.requests)

    @cached_property
    def frozen(self) -> FrozenEncoder:
        return frozen_encoder(self.encoder, self.device)

    @classmethod
    def of(cls, split: Split[Pairs, Pairs], encoder: str | Path, device: str = "cpu") -> Self:
        return cls(split.train, split.validation, encoder, device)

    def fit(self, name: str, seed: int = 0, **settings: Any) -> Matcher:
        """One of `MATCHERS`. The settings are those of its towers, so a baseline ignores them."""
        check_name(name, MATCHERS, "model")
        if MATCHERS[name] is Fusion:
            parts = {part: self.fit(part, seed, **settings) for part in ("residual", "zero-shot")}
            if name == "ours-large":
                parts |= {
                    f"residual {n}": self.fit("residual", seed + n, **settings) for n in (1, 2)
                }
                parts["fine-tuned"] = self.fit("fine-tuned", seed, **settings)
            return self.fitted(Fusion(parts))
        wanted = {field.name for field in fields(MATCHERS[name])}
        taken: dict[str, Any] = {"seed": seed} if "seed" in wanted else {}
        taken |= {key: getattr(self, key) for key in wanted & {"device", "encoder", "frozen"}}
        taken |= {} if name in BASELINES else settings
        if taken.keys() & {"encoder", "frozen"}:
            require_readable(
                settings.get("encoder", self.encoder), self.train.texts, self.train.requests
            )
        return self.fitted(MATCHERS[name](**taken))

    def fitted(self, model: Matcher) -> Matcher:
        return model.fit(self.train, self.validation_for(model))

    def validation_for(self, model: Matcher) -> Pairs | None:
        """Part of a large catalogue is enough to choose the towers' best epoch."""
        if self.validation and isinstance(model, Towers):
            return narrowed(self.validation, WATCHED_ITEMS)
        return self.validation
