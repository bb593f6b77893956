"""Lists of matches, and the answers to a shop's open requests."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.pretrained import model_label
from stylerec.recommenders.base import as_ids, is_among
from stylerec.recommenders.top import top_items
from stylerec.whisper.encoder import embed
from stylerec.whisper.pairs import MAX_SCORES, Pairs, answered
from stylerec.whisper.study import Matcher, Study

COLUMNS = ["request", "rank", "item_id", "score"]


def matches(matcher: Matcher, pairs: Pairs, k: int = 10) -> pd.DataFrame:
    """Rows of request, rank, item_id and score: each request's best k items."""
    scores = matcher.score(pairs)
    top = top_items(scores, k)
    rows, ranks = np.indices(top.shape).reshape(2, -1)
    return pd.DataFrame(
        {
            "request": np.array(pairs.requests, dtype=object)[rows],
            "rank": ranks + 1,
            "item_id": pairs.items[top.ravel()],
            "score": scores[rows, top.ravel()],
        }
    )


def open_requests(shop: Shop) -> list[str]:
    table = shop["requests"]
    return table.loc[table["item_id"] == "", "request"].unique().tolist()


@dataclass
class Search:
    """A fitted matcher together with a shop's catalogue."""

    model: str
    towers: Any
    weights: dict[str, float] | None
    encoder: str | Path
    train: Pairs
    catalogue: Pairs
    item_vectors: np.ndarray | None  # the frozen encoder's, for a model that uses them
    available: np.ndarray
    device: str = "cpu"

    def find(
        self, requests: Iterable[str], k: int = 10, among: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Each request's best k items: of those that were available, or else `among` some."""
        texts, items = as_ids(requests).astype(str).unique().tolist(), self.catalogue.items
        study = Study(self.train, None, self.encoder, self.device)
        if self.item_vectors is not None:
            again = embed(self.catalogue.texts[:1], study.encoder, self.device)
            if (
                again.shape[1:] != self.item_vectors.shape[1:]
                or again[0] @ self.item_vectors[0] < 0.9999
            ):
                raise StyleRecError(
                    f"The encoder {self.encoder} has changed since this search was fitted. Put the "
                    "old one back, or fit the search again."
                )
            study.known.update(zip(self.catalogue.texts, self.item_vectors, strict=True))
        matcher = study.matcher(self.model, self.towers, self.weights)
        barred = np.where(self.available if among is None else is_among(items, among), 0, -np.inf)
        offered = Matcher(lambda pairs: matcher.score(pairs) + barred.astype(np.float32))
        step = max(1, MAX_SCORES // len(items))
        blocks = [self.catalogue.asking(texts[n : n + step]) for n in range(0, len(texts), step)]
        lists = [matches(offered, block, k) for block in blocks]
        found = pd.concat(lists) if lists else pd.DataFrame(columns=COLUMNS)
        return found[found["score"] > -np.inf].reset_index(drop=True)


def refit(shop: Shop, study: Study, name: str, tried: Matcher) -> Search:
    """Fit the model again on every answered request.

    Nothing is held out now, so the epochs and the fusion's weights are those of `tried`.
    """
    settings = {}
    if tried.towers:
        settings = asdict(tried.towers)
        settings["epochs"] = 1 + int(np.argmax(tried.towers.validation_mrr))
    train, catalogue = Pairs.from_rows(shop, answered(shop), False), Pairs.catalogue(shop)
    weights = dict(tried.weights) if tried.weights else None
    study = replace(study, train=train, validation=None)
    towers = study.fit(name, weights=weights, **settings).towers
    frozen = name in ("zero-shot", "whisper-lite", "residual", "ours")
    vectors = study.vectors(catalogue.texts) if frozen else None
    available = shop.item_ids.isin(shop.on_sale)
    parts = (
        study.encoder if frozen else model_label(study.encoder),
        train,
        catalogue,
        vectors,
        available,
        study.device,
    )
    return Search(name, towers, weights, *parts)


def item_names(pairs: Pairs) -> pd.Series:
    """What a page calls each item: its title, or else its text's first and three rarest words."""
    words = pd.Series(pairs.texts, pairs.items).str.split().explode().dropna()
    table = pd.DataFrame({"item": words.index, "word": words.to_numpy()}).drop_duplicates()
    table = table.assign(count=table.groupby("word")["word"].transform("size"))
    table.loc[~table["item"].duplicated(), "count"] = 0
    rarest = table.sort_values("count", kind="stable").groupby("item").head(4)
    names = rarest.groupby("item")["word"].agg(", ".join).reindex(pairs.items, fill_value="")
    return names.mask(np.array(pairs.titles) != "", pairs.titles)
