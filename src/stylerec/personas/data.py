"""The pictures that have a target, split at the sizes that the experiment asks for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from stylerec.data.shop import Shop
from stylerec.errors import StyleRecError
from stylerec.evaluation.splits import Split, assign_parts, fixed_parts
from stylerec.personas.targets import draw_panel, rating_targets, shares, vote_counts


@dataclass(frozen=True)
class Labelled:
    ids: pd.Index
    targets: np.ndarray  # items × personas
    votes: np.ndarray | None  # all the votes behind each item, where the shop has votes

    def __len__(self) -> int:
        return len(self.ids)


def has_personas(shop: Shop) -> bool:
    return bool(shop.pictures and shop.tables.keys() & {"ratings", "votes"})


def all_targets(shop: Shop) -> pd.DataFrame:
    """A distribution for each item that has both a picture and ratings or votes."""
    if "votes" in shop.tables:
        counts = vote_counts(shop["votes"])
        targets = counts.div(counts.sum(axis=1), axis=0)
    else:
        targets = rating_targets(shop["ratings"])
    targets = targets[targets.index.isin(shop.pictures)]
    if targets.empty or targets.shape[1] < 2:
        raise StyleRecError(
            f"{shop.name} needs items that have both an image in items.csv, and ratings or votes "
            "for two or more personas."
        )
    return targets


def split_pictures(
    shop: Shop, n_train: int, n_validation: int, n_test: int, n_raters: int, seed: int
) -> Split[Labelled, Labelled]:
    """Split at these sizes, or at 60, 15 and 25% of a shop that is too small for them.

    Where there are votes, train and validation get `n_raters` of each picture's, and test gets all.
    """
    targets = all_targets(shop)
    ids, has_votes = targets.index, "votes" in shop.tables
    fixed = fixed_parts(shop["votes" if has_votes else "ratings"], "item_id", ids)
    held_out = (min(n_validation / len(ids), 0.15), min(n_test / len(ids), 0.25))
    parts = assign_parts(ids, *held_out, seed, fixed)

    def labelled(chosen: pd.Index, thin: bool) -> Labelled:
        if not has_votes:
            return Labelled(chosen, targets.loc[chosen].to_numpy(), None)
        votes = vote_counts(shop["votes"]).loc[chosen].to_numpy()
        return Labelled(chosen, shares(draw_panel(votes, n_raters, seed) if thin else votes), votes)

    pool = ids[parts == "train"]
    train = pool[np.random.default_rng(seed).permutation(len(pool))[:n_train]]
    return Split(
        labelled(train, thin=True),
        labelled(ids[parts == "validation"], thin=True),
        labelled(ids[parts == "test"], thin=False),
    )
