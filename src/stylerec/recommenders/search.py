"""Chooses among a model's settings on validation data."""

from collections.abc import Mapping, Sequence
from copy import copy

from stylerec.cache import cached
from stylerec.data.clicks import Clicks
from stylerec.evaluation.ranking import Ranks, ndcg, rank_hidden
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.base import Recommender
from stylerec.recommenders.factors import IALS


def that_fit[Model: Recommender](
    grids: Mapping[str, list[Model]], n_items: int
) -> tuple[dict[str, list[Model]], str]:
    """The models that can take a catalogue of this size, and a note about any that cannot."""
    kept = {name: grid for name, grid in grids.items() if n_items <= grid[0].max_items}
    notes = [
        f"{name} steps aside: it holds an items × items matrix, so takes {grid[0].max_items:,} "
        f"items at most, and there are {n_items:,}."
        for name, grid in grids.items()
        if name not in kept
    ]
    return kept, " ".join(notes)


def best_on_validation[Model: Recommender](
    candidates: Sequence[Model], train: Clicks, validation: HeldOut
) -> Model:
    """The candidate with the highest validation NDCG@20 when fitted on `train`, still unfitted."""
    return max(candidates, key=lambda model: cached(validation_ndcg, model, train, validation))


def ranks_after_fit(model: Recommender, train: Clicks, users: HeldOut) -> Ranks:
    """Worth caching in place of the model, which may be huge. iALS is small, so is kept as well."""
    fit = copy(model).fit
    return rank_hidden((cached(fit, train) if isinstance(model, IALS) else fit(train)).score, users)


def validation_ndcg(model: Recommender, train: Clicks, validation: HeldOut) -> float:
    return float(ndcg(ranks_after_fit(model, train, validation), 20).mean())
