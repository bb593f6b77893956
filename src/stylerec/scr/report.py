"""Adds the steering methods' test lists to a chapter's results."""

from collections.abc import Mapping, Sequence

import numpy as np

from stylerec.cache import cached
from stylerec.evaluation.intervals import Estimate, paired_lift
from stylerec.evaluation.lists import coverage, diversity
from stylerec.evaluation.results import Results
from stylerec.scr.data import StyleData
from stylerec.scr.injection import Lists, Outcome


def record(
    results: Results,
    dataset: str,
    methods: Mapping[str, Sequence[Lists]],
    study: StyleData,
    vectors: np.ndarray,
) -> None:
    """`methods` holds each one's lists by seed, with `plain` among them. Coverage uses one seed."""
    users, truth = study.users.test, study.labels.to_numpy()
    plain = Outcome.of(methods["plain"], users, truth)
    for method, runs in methods.items():
        found = Outcome.of(runs, users, truth)
        presence, ndcg = found.presence.mean(axis=1), found.ndcg.mean(axis=1)
        lift = paired_lift(presence, plain.presence.mean(axis=1))
        change = paired_lift(ndcg, plain.ndcg.mean(axis=1))
        results.put(dataset, method, "presence-lift", lift)
        results.put(dataset, method, "ndcg-kept", Estimate(*(1 + x for x in change)))
        results.add(dataset, method, "style-ndcg", found.style_ndcg_by_user())
        results.add(dataset, method, "presence", presence)
        results.add(dataset, method, "ndcg@20", ndcg)
        spread = [diversity(places.sign(), vectors) for lists in runs for places in lists]
        results.add(dataset, method, "diversity", spread)
        results.put(
            dataset, method, "coverage", cached(coverage, [places.sign() for places in runs[0]])
        )
