"""Checks on a sampler. V times any rotation is the same model, so V's own entries tell nothing."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from arviz_stats.base import array_stats

from stylerec.chapters.cache import cached
from stylerec.dpp.kernel import log_probability
from stylerec.dpp.models import BayesianDPP
from stylerec.dpp.sets import marginals

FIT = "log probability of a training basket"


def traces(chain: BayesianDPP) -> pd.DataFrame:
    """A row per sample, of quantities that a rotation of V leaves unchanged."""
    samples, order = chain.samples.double(), np.argsort(-chain.clicks.counts, kind="stable")
    baskets = chain.clicks.matrix[:: 1 + len(chain.clicks) // 2000]
    chances = torch.stack([marginals(traits) for traits in samples])
    cosines = torch.cosine_similarity(samples[:, order[0]], samples[:, order[1]])
    columns = {
        FIT: torch.stack([log_probability(traits, baskets).mean() for traits in samples]),
        "expected size of a basket": chances.sum(dim=1),
        "probability of the commonest item": chances[:, order[0]],
        "probability of the rarest item": chances[:, order[-1]],
        "squared cosine of the two commonest": cosines.square(),
    }
    found = pd.DataFrame({name: values.cpu().numpy() for name, values in columns.items()})
    return found.assign(**{"the prior's precision γ": chain.precisions})


def of(chains: Sequence[BayesianDPP]) -> list[pd.DataFrame]:
    """The traces of some chains. R-hat needs two, so a lone chain gets a partner."""
    if len(chains) == 1:
        chains = [
            *chains,
            cached(replace(chains[0], seed=chains[0].seed + 1).fit, chains[0].clicks),
        ]
    return [traces(chain) for chain in chains]


def convergence(chains: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Rank-normalised split R-hat and bulk effective sample size (Vehtari and others, 2021)."""
    draws = {name: np.array([chain[name] for chain in chains]) for name in chains[0]}
    rows = {name: (array_stats.rhat(x), array_stats.ess(x)) for name, x in draws.items()}
    return pd.DataFrame(rows, ["R-hat", "effective samples"]).T.astype(float)
