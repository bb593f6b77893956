"""The book's one look, and the plots that more than one chapter draws."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PALETTE = [BLUE, ORANGE, GREEN, RED, "#CC79A7", "#56B4E9", "#000000", "#F0E442"]
GREY = "#6b6b6b"
# A model's colour, on every page: ours, and each source's main method. Any other is grey.
MODELS = {
    BLUE: "ours ours-large *-best storefront",
    ORANGE: "ials vgg*-kl scr one-hot one-hot-dial whisper whisper-lite dpp-bayes",
}
WIDTH = 7.5  # inches: the width of the page's text
OTHER_SCRIPTS = (
    *("Noto Sans CJK JP", "Noto Sans Devanagari", "Noto Sans Thai"),  # Linux
    *("Microsoft YaHei", "Malgun Gothic", "Nirmala UI", "Leelawadee UI"),  # Windows
    "Arial Unicode MS",  # macOS
)


def use_theme() -> None:
    installed = font_manager.get_font_names()
    settings = {
        "figure.figsize": (WIDTH, 3.2),
        "figure.constrained_layout.use": True,
        # DejaVu comes with matplotlib. The others fill in the scripts that it lacks.
        "font.family": ["DejaVu Sans", *(name for name in OTHER_SCRIPTS if name in installed)],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "grid.color": "#e6e6e6",
        "legend.frameon": False,
        "image.cmap": "cividis",
        "text.parse_math": False,  # a title with two dollar signs is not a formula
    }
    sns.set_theme(style="whitegrid", palette=PALETTE, font_scale=0.9, rc=settings)


def colour_of(model: str) -> str:
    found = (c for c, names in MODELS.items() if any(fnmatchcase(model, n) for n in names.split()))
    return next(found, GREY)


def lines(models: Iterable[str]) -> dict[str, dict[str, Any]]:
    """How to draw each model's line: in its colour, and dashed where another has that too."""
    looks: dict[str, dict[str, Any]] = {}
    for model, marker in zip(models, cycle("s^Dov"), strict=False):
        alike = sum(look["color"] == colour_of(model) for look in looks.values())
        dashes = ["-", "--", ":", "-."][alike % 4]
        looks[model] = {"color": colour_of(model), "linestyle": dashes, "marker": marker, "ms": 4}
    return looks


def curves(table: pd.DataFrame, axes: Axes | None = None) -> Axes:
    """A line for each column, which is a model."""
    axes = axes or plt.subplots()[1]
    for model, look in lines(table.columns).items():
        axes.plot(table[model], label=model, **look)
    axes.legend()
    return axes


def scales_differ(figure: Figure) -> bool:
    panels = [p for p in figure.axes if p.axison and p.get_label() != "<colorbar>"]
    return len({(panel.get_xlim(), panel.get_ylim()) for panel in panels}) > 1


def intervals(
    results: pd.DataFrame, metrics: Sequence[str], highlight: Sequence[str] = ()
) -> Figure:
    """A panel per metric, and in it a dot and a 95% interval per model, from `Results.frame`.

    The names in `highlight` are bold.
    """
    results = results[results["metric"].isin(metrics)]
    models = list(results["model"].unique())
    size = (WIDTH, 0.9 + 0.38 * len(models))
    figure, axes = plt.subplots(1, len(metrics), figsize=size, sharey=True, squeeze=False)
    for panel, metric in zip(axes[0], metrics, strict=True):
        for row in results[results["metric"] == metric].itertuples():
            colour, y = colour_of(str(row.model)), models.index(row.model)
            panel.plot([row.low, row.high], [y, y], color=colour, linewidth=2)
            panel.plot(row.value, y, "o", color=colour, markersize=5)
            panel.annotate(
                f"{row.value:.4f}" if 0 < row.high < 0.02 else short(row.value),
                (row.value, y),
                (0, 5),
                textcoords="offset points",
                ha="center",
                size=8,
            )
        panel.set(xlabel=metric, yticks=range(len(models)), yticklabels=models)
        for tick, model in zip(panel.yaxis.get_major_ticks(), models, strict=True):
            tick.label1.set_fontweight("bold" if model in highlight else "normal")
        panel.set_ylim(len(models) - 0.5, -0.7)
        panel.margins(x=0.12)
        panel.locator_params(axis="x", nbins=5)
    return figure


def dots(table: pd.DataFrame, label: str) -> Axes:
    """A line per row, and on it a marker per column. The last column is in blue."""
    _, axes = plt.subplots(figsize=(WIDTH, 1 + 0.3 * len(table)))
    colours = [GREY, *PALETTE[1 : table.shape[1] - 1], BLUE]
    markers = "s^Dv<>"[: table.shape[1] - 1] + "o"
    for (name, values), colour, marker in zip(table.items(), colours, markers, strict=True):
        axes.plot(values, table.index, marker, color=colour, label=name)
    axes.set(xlabel=label)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def boxes(table: pd.DataFrame, axes: Axes, **settings: Any) -> None:
    """A blue box for each column."""
    parts = ("boxprops", "whiskerprops", "capprops", "medianprops")
    look: dict[str, Any] = {part: {"color": BLUE, "linewidth": 1.4} for part in parts}
    look["flierprops"] = {"markeredgecolor": BLUE, "markersize": 2}
    axes.boxplot(table.to_numpy(), tick_labels=table.columns, widths=0.55, **look, **settings)


def heat_map(table: pd.DataFrame, label: str) -> Axes:
    """Signed values, with white at zero and each cell's number written in it if there is room."""
    _, axes = plt.subplots(figsize=(WIDTH, 1.8 + 0.36 * min(len(table), 16)))
    reach = table.abs().fillna(0).max().max() or 1
    colours = {"cmap": "vlag", "vmin": -reach, "vmax": reach, "cbar_kws": {"label": label}}
    sns.heatmap(
        table, annot=len(table) <= 14, fmt="z.2f", annot_kws={"size": 8}, ax=axes, **colours
    )
    axes.grid(False)
    plt.setp(axes.get_xticklabels(), rotation=35, ha="right")
    return axes


def diagram(
    boxes: Mapping[str, tuple[float, float]],
    arrows: Sequence[tuple[int, int]],
    learnt: Sequence[int],
) -> Axes:
    """Named boxes at (x, y), with arrows between them by number. The `learnt` ones are blue."""
    xs, ys = zip(*boxes.values(), strict=True)
    _, axes = plt.subplots(figsize=(WIDTH, 0.9 + max(ys) - min(ys)))
    labels = []
    for number, (name, place) in enumerate(boxes.items()):
        fill, ink = (BLUE, "white") if number in learnt else ("#eeeeee", "black")
        box = {"boxstyle": "round,pad=0.5", "facecolor": fill, "linewidth": 0}
        labels.append(axes.text(*place, name, ha="center", va="center", color=ink, bbox=box))
    for start, end in arrows:
        ends = {"patchA": labels[start].get_bbox_patch(), "patchB": labels[end].get_bbox_patch()}
        look = {"arrowstyle": "-|>", "color": GREY, "linewidth": 1.3, **ends}
        axes.annotate("", (xs[end], ys[end]), (xs[start], ys[start]), arrowprops=look)
    axes.set(xlim=(min(xs) - 0.55, max(xs) + 0.55), ylim=(min(ys) - 0.4, max(ys) + 0.4))
    axes.set_label("diagram")
    axes.axis("off")
    return axes


def short(number: float) -> str:
    """A number with as many decimals as a reader can use."""
    return f"{number:z,.{3 if abs(number) < 10 else 1}f}"
