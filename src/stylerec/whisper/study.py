"""One shop's requests, its texts' vectors, and every model behind one way of scoring."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from stylerec.cache import cached
from stylerec.evaluation.splits import Split
from stylerec.parameters import check_name
from stylerec.pretrained import model_source
from stylerec.whisper import fusion
from stylerec.whisper.bm25 import bm25_scores
from stylerec.whisper.encoder import choose_encoder, embed, require_readable
from stylerec.whisper.full import Whisper
from stylerec.whisper.lite import Embedded, WhisperLite
from stylerec.whisper.pairs import Pairs
from stylerec.whisper.residual import ResidualTowers

WITHOUT_ENCODER = ("random", "popularity", "bm25", "bm25-expanded")
BASELINES = (*WITHOUT_ENCODER, "zero-shot")
FEW_TEXTS = 20  # so few are not worth a file in the cache
MODELS = (*BASELINES, "whisper", "whisper-lite", "residual", "ours")


def _kept[*Rest](
    step: Callable[[list[str], *Rest], np.ndarray], texts: list[str], *rest: *Rest
) -> np.ndarray:
    return cached(step, texts, *rest) if len(texts) > FEW_TEXTS else step(texts, *rest)


@dataclass(frozen=True)
class Matcher:
    """`score(pairs)` is requests × items. `towers` and `weights` are what was learnt, if any."""

    score: Callable[[Pairs], np.ndarray]
    towers: Any = None
    weights: Mapping[str, float] | None = None
    encoder: str | Path = ""


@dataclass
class Study:
    train: Pairs
    validation: Pairs | None
    encoder: str | Path
    device: str = "cpu"
    known: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    recent: list[tuple[Pairs, fusion.Signals]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        self.encoder = choose_encoder(self.encoder, self.train.texts, self.train.requests)

    @classmethod
    def of(cls, split: Split[Pairs, Pairs], encoder: str | Path, device: str = "cpu") -> Study:
        return cls(split.train, split.validation, encoder, device)

    def vectors(self, texts: list[str]) -> np.ndarray:
        """The frozen encoder's vectors. Each text is embedded once, and kept on disk."""
        if new := sorted(set(texts) - self.known.keys()):
            found = _kept(embed, new, self.encoder, self.device)
            self.known.update(zip(new, found, strict=True))
        return np.stack([self.known[text] for text in texts])

    def embedded(self, pairs: Pairs) -> Embedded:
        return Embedded(self.vectors(pairs.requests), self.vectors(pairs.texts), pairs.right)

    def fit(self, name: str, seed: int = 0, **settings: Any) -> Matcher:
        """One of `MODELS`. The settings are those of its towers."""
        check_name(name, MODELS, "model")
        encoder = model_source(settings.pop("encoder", "") or self.encoder)
        if name not in WITHOUT_ENCODER:
            require_readable(encoder, self.train.texts, self.train.requests)
        if name in BASELINES:
            return self.matcher(name, seed=seed)
        weights = settings.pop("weights", None)
        settings |= {"seed": seed, "device": self.device}
        if name == "whisper":
            untrained = Whisper(encoder=encoder, **settings)
            return self.matcher(name, cached(untrained.fit, self.train, self.validation))
        parts = [(pairs, self.embedded(pairs)) for pairs in (self.train, self.validation) if pairs]
        if name == "whisper-lite":
            return self.matcher(name, cached(WhisperLite(**settings).fit, *(v for _, v in parts)))
        return self.matcher(name, cached(ResidualTowers(**settings).fit, *parts), weights)

    def matcher(
        self,
        name: str,
        towers: Any = None,
        weights: Mapping[str, float] | None = None,
        seed: int = 0,
    ) -> Matcher:
        """The model that these fitted towers and weights make."""
        match name:
            case "whisper":
                return Matcher(
                    lambda pairs: (
                        _kept(towers.vectors, pairs.requests, 0)
                        @ _kept(towers.vectors, pairs.texts, 1).T
                    ),
                    towers,
                )
            case "whisper-lite":
                return Matcher(lambda pairs: towers.score(*self.embedded(pairs)[:2]), towers)
            case "residual":
                return Matcher(lambda pairs: towers.score(pairs, self.embedded(pairs)), towers)
            case "ours":
                return self.fused({"residual": self.matcher("residual", towers)}, weights)
        return Matcher(lambda pairs: self._baseline(name, pairs, seed))

    def fused(
        self, matchers: Mapping[str, Matcher], weights: Mapping[str, float] | None = None
    ) -> Matcher:
        """Their scores plus the plain signals, with the given weights or the best on validation."""

        def signals(pairs: Pairs) -> dict[str, np.ndarray]:
            learnt = {name: matcher.score(pairs) for name, matcher in matchers.items()}
            return {**learnt, **self._plain_signals(pairs)}

        if weights is None:
            assert self.validation
            weights = cached(fusion.learn_weights, signals(self.validation), self.validation.right)
        first = next(iter(matchers.values()))
        return Matcher(lambda pairs: fusion.fuse(signals(pairs), weights), first.towers, weights)

    def _plain_signals(self, pairs: Pairs) -> fusion.Signals:
        """Every seed needs the same ones, for validation and for test, so the last two are kept."""
        if not any(pairs is kept for kept, _ in self.recent):
            self.recent = [*self.recent[-1:], (pairs, fusion.plain_signals(pairs, self.train))]
        return next(signals for kept, signals in self.recent if pairs is kept)

    def _baseline(self, name: str, pairs: Pairs, seed: int) -> np.ndarray:
        match name:
            case "random":
                return np.random.default_rng(seed).random(pairs.right.shape, dtype=np.float32)
            case "popularity":
                return fusion.popularity(pairs, self.train)
            case "bm25":
                return bm25_scores(pairs.requests, pairs.texts)
            case "bm25-expanded":
                return bm25_scores(pairs.requests, fusion.expanded(pairs, self.train))
        return self.vectors(pairs.requests) @ self.vectors(pairs.texts).T
