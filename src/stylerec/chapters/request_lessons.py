"""What chapter 5's lesson builds on: a bounded table of pairs, with no test request in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from transformers import AutoConfig

from stylerec.chapters import whisper
from stylerec.data import load
from stylerec.pretrained import loading, model_label
from stylerec.whisper.encoder import ENGLISH
from stylerec.whisper.matchers import ZeroShot
from stylerec.whisper.pairs import Pairs
from stylerec.words import stems

MOST_PAIRS, FEWEST_PAIRS, FEWEST_ITEMS = 15_000, 400, 100


@dataclass(frozen=True)
class Lesson:
    prepared: whisper.Requests  # where it came from
    pairs: pd.DataFrame  # rows of request, item_id and text
    note: str  # how it differs from what was asked for

    @property
    def encoder(self) -> str | Path:
        return self.prepared.study.encoder

    @property
    def catalogue(self) -> Pairs:
        return Pairs.catalogue(self.prepared.shop)

    def embeddings(self, column: str) -> Tensor:
        """The frozen encoder's vector for each row, from the cache."""
        study = self.prepared.study
        for part in (self.prepared.split.train, self.prepared.split.validation):
            study.embed_for(ZeroShot(study.frozen), part)
        return torch.tensor(study.frozen.vectors(self.pairs[column].tolist()))


def paired(prepared: whisper.Requests) -> Lesson:
    """The shop's pairs, or some of them, or else the boutique's."""
    notes, pairs = [], _table(prepared)
    if not _teaches(pairs):
        notes.append(
            f"It stands in for {prepared.shop.name}, which has too few requests or items for the "
            "lesson, until the comparison."
        )
        prepared = whisper.prepare(load("boutique"), prepared.settings)
        pairs = _table(prepared)
    if len(pairs) > MOST_PAIRS:
        notes.append(f"To stay quick, the lesson takes {MOST_PAIRS:,} of its {len(pairs):,} pairs.")
        pairs = pairs.sample(MOST_PAIRS, random_state=0, ignore_index=True)
    with loading(encoder := prepared.study.encoder):
        is_clip = AutoConfig.from_pretrained(encoder).model_type.startswith("clip")
    if is_clip:
        notes.append(
            f"{model_label(encoder)} is not read by mean pooling, so until the comparison the lesson "
            f"uses {ENGLISH}."
        )
        prepared = whisper.prepare(prepared.shop, prepared.settings.but(encoder=ENGLISH))
    return Lesson(prepared, pairs, " ".join(notes))


def _table(prepared: whisper.Requests) -> pd.DataFrame:
    def rows(part: Pairs) -> pd.DataFrame:
        requests, items = part.right.nonzero()
        columns = {
            "request": np.array(part.requests, dtype=object)[requests],
            "item_id": part.items[items],
            "text": np.array(part.texts, dtype=object)[items],
        }
        return pd.DataFrame(columns)

    parts = (prepared.split.train, prepared.split.validation)
    return pd.concat(map(rows, parts), ignore_index=True)


def _teaches(pairs: pd.DataFrame) -> bool:
    described = pairs[pairs["text"].map(stems).astype(bool)]
    enough_items = described["item_id"].nunique() >= FEWEST_ITEMS
    return enough_items and described["request"].nunique() >= FEWEST_PAIRS
