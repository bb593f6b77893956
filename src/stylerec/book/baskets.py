"""Chapter 6's pictures and tables."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from torch import Tensor

from stylerec.book import plots
from stylerec.data.clicks import Clicks


def areas(toy: pd.DataFrame) -> Figure:
    """The parallelogram that the first item spans with each of the other two."""
    figure, panels = plt.subplots(1, 2, figsize=(plots.WIDTH, 2.5), sharex=True, sharey=True)
    first, *others = toy.index
    for panel, other in zip(panels, others, strict=True):
        a, b = toy.loc[[first, other]].to_numpy()
        panel.fill(*np.transpose([0 * a, a, a + b, b]), color=plots.ORANGE, alpha=0.35)
        for name, tip, lift in ((first, a, -0.25), (other, b, 0.12)):
            panel.arrow(0, 0, *tip, width=0.02, length_includes_head=True, color=plots.BLUE)
            panel.text(tip[0], tip[1] + lift, name, ha="center")
        panel.set(title=f"area = {abs(np.linalg.det([a, b])):g}", xlabel="trait 1", aspect="equal")
    panels[0].set(ylabel="trait 2", xlim=(-0.3, 3.6), ylim=(-0.4, 1.4))
    return figure


def repulsion(traits: Tensor, baskets: Clicks, titles: np.ndarray) -> tuple[Axes, pd.DataFrame]:
    """A map of the commonest items' squared cosines, and a table of the largest."""
    top = np.argsort(-baskets.counts, kind="stable")[:26]
    unit = torch.nn.functional.normalize(traits[top]).numpy()
    squares, (first, second) = (unit @ unit.T) ** 2, np.triu_indices(len(top), k=1)
    order = leaves_list(linkage(1 - squares[first, second].clip(max=1), "average"))
    names = [title[:24] for title in titles[top[order]]]
    _, axes = plt.subplots(figsize=(plots.WIDTH, 5.4))
    bar = {"label": "squared cosine", "location": "top", "aspect": 40}
    look = {"cmap": "Blues", "vmin": 0, "vmax": 1, "cbar_kws": bar}
    grid = pd.DataFrame(squares[np.ix_(order, order)], names, names)
    sns.heatmap(grid, xticklabels=False, yticklabels=True, ax=axes, **look)
    axes.set(xlabel="the same items, in the same order")
    axes.tick_params(labelsize=8.5, pad=-2)

    together, by_chance = _pair_counts(baskets, top)
    pairs = {
        "this": titles[top[first]],
        "with this": titles[top[second]],
        "squared cosine": squares[first, second],
        "baskets with both": together.astype(int),
        "by chance": by_chance.round().astype(int),
    }
    return axes, pd.DataFrame(pairs).nlargest(6, "squared cosine")


def offers(
    chances: Mapping[str, Tensor], titles: np.ndarray, hidden: np.ndarray
) -> dict[str, list[str]]:
    """For each model, the first three offers for each cart, with a tick at the hidden item."""

    def listed(row: Tensor, answer: int) -> str:
        return ", ".join(titles[i] + " ✓" * int(i == answer) for i in row.topk(3).indices.tolist())

    return {
        name: [listed(row, hidden[n]) for n, row in enumerate(rows)]
        for name, rows in chances.items()
    }


def by_shop(scores: pd.DataFrame, highlight: Sequence[str]) -> Figure:
    """Rows of MPR from `Results.frame`, with a panel for each data set."""
    shops = list(scores["dataset"].unique())
    figure = plots.intervals(scores.assign(metric=scores["dataset"]), shops, highlight)
    figure.supxlabel("mean percentile rank", size=10)
    return figure


def rank_curves(searches: Mapping[str, pd.DataFrame]) -> Figure:
    figure, panels = _panels(len(searches))
    for panel, (name, table) in zip(panels, searches.items(), strict=True):
        plots.curves(table, panel).set(title=name, xlabel="rank", xticks=table.index)
    panels[0].set(ylabel="validation MPR")
    return figure


def lifts(baskets: Clicks) -> np.ndarray:
    """Of each pair among the 50 commonest items."""
    together, by_chance = _pair_counts(baskets, np.argsort(-baskets.counts, kind="stable")[:50])
    return together[by_chance > 0] / by_chance[by_chance > 0]


def lift_histograms(found: Mapping[str, np.ndarray]) -> Figure:
    figure, panels = _panels(len(found))
    for panel, (name, values) in zip(panels, found.items(), strict=True):
        panel.hist(np.minimum(values, 4), bins=40, range=(0, 4))
        panel.axvline(1, color=plots.RED)
        panel.set(title=name, xlabel="lift (over 4 is drawn at 4)")
    panels[0].set(ylabel="pairs of items")
    return figure


def _pair_counts(baskets: Clicks, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of the items: how many baskets hold both, and how many would by chance."""
    columns, pairs = baskets.matrix[:, items], np.triu_indices(len(items), k=1)
    together = (columns.T @ columns).toarray()
    return together[pairs], np.outer(together.diagonal(), together.diagonal())[pairs] / len(baskets)


def _panels(count: int) -> tuple[Figure, np.ndarray]:
    figure, panels = plt.subplots(1, count, figsize=(plots.WIDTH, 2.7), squeeze=False)
    return figure, panels[0]
