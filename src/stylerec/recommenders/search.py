"""Chooses among a model's settings on validation data."""

from collections.abc import Sequence
from copy import copy
from typing import TypeVar

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.evaluation.ranking import ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender

Model = TypeVar("Model", bound=Recommender)


def best_on_validation(candidates: Sequence[Model], train: Clicks, validation: HeldOut) -> Model:
    """The candidate with the highest validation NDCG@20 when fitted on `train`, still unfitted."""
    return max(candidates, key=lambda model: cached(validation_ndcg, model, train, validation))


def validation_ndcg(model: Recommender, train: Clicks, validation: HeldOut) -> float:
    return float(ndcg(rank_hidden(copy(model).fit(train).score, validation), 20).mean())
