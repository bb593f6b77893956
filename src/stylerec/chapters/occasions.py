"""The post's first model, for a shop whose every rental states its occasion."""

import numpy as np
import pandas as pd

from stylerec.chapters.tuning import Choice, Tuner, climb
from stylerec.evaluation.periods import Period
from stylerec.evaluation.ranking import Ranks, rank
from stylerec.recommenders.carousels import Carousels, occasion_shares
from stylerec.recommenders.timely import Season


def scores(rentals: pd.DataFrame, period: Period, users: pd.Index, prior: float) -> np.ndarray:
    """Users × items. `rentals` are the rows behind the period's past."""
    rentals = rentals.drop_duplicates(["user_id", "item_id"])
    model = Carousels(occasion_shares(rentals, period.past.items).to_numpy(), prior)
    stated = rentals.value_counts(["user_id", "occasion"]).unstack(fill_value=0).sort_index(axis=1)
    counts = stated.reindex(users, fill_value=0).to_numpy()
    return model.fit(period.past).score_counts(counts).astype(np.float32)


def compare(
    rentals: pd.DataFrame, parts: pd.Series, validation: Period, test: Period
) -> tuple[dict[str, Choice], dict[str, list[Ranks]]]:
    """Its settings and its test ranks, without a season and with one."""
    tuner, earlier = Tuner(validation.past, validation.returning), rentals[parts == "train"]

    def on_validation(prior_clicks: float) -> np.ndarray:
        return scores(earlier, validation, tuner.users.shown.users, prior_clicks)

    point, value = climb(lambda **p: tuner.judge(on_validation(**p)), {"prior_clicks": 1})
    model = Carousels(np.zeros(0), **point)
    choices = {"occasions": Choice(model, point, value)}
    choices["seasonal-occasions"] = Choice(model, *tuner.season(on_validation(**point)))

    users, season = test.returning, Season(**choices["seasonal-occasions"].point)
    plain = scores(rentals[parts != "test"], test, users.shown.users, model.prior_clicks)
    both = [plain, season.apply(plain, test.past.counts, season.recent(test.past))]
    ranks = [[rank(found, users.hidden, users.shown.matrix)] for found in both]
    return choices, dict(zip(choices, ranks, strict=True))
