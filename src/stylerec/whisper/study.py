"""Fits any matcher, by its id, on one shop's requests."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from stylerec.errors import check_name
from stylerec.evaluation.splits import Split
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
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.residual import ResidualTowers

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
}


@dataclass
class Study:
    train: Pairs
    validation: Pairs | None
    encoder: str | Path
    device: str = "cpu"

    def __post_init__(self) -> None:
        self.encoder = choose_encoder(self.encoder, self.train.texts, self.train.requests)
        self.frozen = FrozenEncoder(self.encoder, self.device)

    @classmethod
    def of(cls, split: Split[Pairs, Pairs], encoder: str | Path, device: str = "cpu") -> Self:
        return cls(split.train, split.validation, encoder, device)

    def fit(self, name: str, seed: int = 0, **settings: Any) -> Matcher:
        """One of `MATCHERS`. The settings are those of its towers, so a baseline ignores them."""
        check_name(name, MATCHERS, "model")
        if name == "ours":
            return self.fitted(Fusion({"residual": self.fit("residual", seed, **settings)}))
        usual = {
            "seed": seed,
            "device": self.device,
            "encoder": self.encoder,
            "frozen": self.frozen,
        }
        taken = {f.name: usual[f.name] for f in fields(MATCHERS[name]) if f.name in usual}
        taken |= {} if name in BASELINES else settings
        if taken.keys() & {"encoder", "frozen"}:
            require_readable(
                settings.get("encoder", self.encoder), self.train.texts, self.train.requests
            )
        return self.fitted(MATCHERS[name](**taken))

    def fitted(self, model: Matcher) -> Matcher:
        return model.fit(self.train, self.validation)
