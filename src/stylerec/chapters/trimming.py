"""Chapter 3's search for the settings of `ours`, on the validation users."""

from copy import replace
from typing import Any

import numpy as np

from stylerec.data.clicks import Clicks
from stylerec.evaluation.ranking import ndcg, rank
from stylerec.evaluation.splits import HeldOut
from stylerec.recommenders.titled import TitledEASE, discounted, trim

WORD_WEIGHTS, THRESHOLDS, DISCOUNTS = (0, 3), (0, 0.002, 0.004, 0.008), (0, 0.25, 0.5)


def tune(plain: TitledEASE, train: Clicks, validation: HeldOut) -> tuple[dict[str, Any], float]:
    """The best settings, and their NDCG@20. The first to be tried are plain EASE's."""
    shown, tried = validation.shown.matrix, []
    for word_weight in WORD_WEIGHTS[: 1 + any(plain.titles.values())]:
        model = replace(plain, word_weight=word_weight).fit(train)
        for threshold, step in zip(THRESHOLDS, np.diff(THRESHOLDS, prepend=0), strict=True):
            trim(model.weights, float(step))  # two trims make one of their sum
            scores = model.score(shown)
            for discount in DISCOUNTS:
                ranks = rank(discounted(scores, train.counts, discount), validation.hidden, shown)
                point = {"word_weight": word_weight, "threshold": threshold, "discount": discount}
                tried.append((point, float(ndcg(ranks, 20).mean())))
    return max(tried, key=lambda found: found[1])
