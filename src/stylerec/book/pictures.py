"""Figures with pictures in them, and the calibration of persona models."""

import textwrap
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image

from stylerec.book import plots
from stylerec.data.shop import Shop
from stylerec.personas.metrics import calibration
from stylerec.personas.pictures import squares
from stylerec.storefront.row import LENGTH


def gallery(
    pictures: Sequence[Image.Image], personas: Sequence[str], shares: Mapping[str, np.ndarray]
) -> Figure:
    """Each picture above its distributions: one set of bars for each entry of `shares`."""
    height = 1.5 + 0.24 * len(personas)
    figure, (top, bottom) = plt.subplots(
        2,
        len(pictures),
        figsize=(plots.WIDTH, height),
        height_ratios=[1, height - 1.5],
        sharey="row",
        squeeze=False,
    )
    thickness = 0.8 / len(shares)
    for column, picture in enumerate(pictures):
        top[column].imshow(picture.resize((128, 128 * picture.height // picture.width)))
        top[column].axis("off")
        for number, (name, values) in enumerate(shares.items()):
            places = np.arange(len(personas)) + thickness * (number + 0.5) - 0.4
            colour = [plots.ORANGE, plots.BLUE][number]
            bottom[column].barh(places, values[column], thickness, label=name, color=colour, lw=0)
        bottom[column].set(xlim=(0, 1), xticks=[0, 0.5, 1], xticklabels=["0", "½", "1"])
        bottom[column].grid(False, axis="y")
    bottom[0].set(
        yticks=range(len(personas)), yticklabels=personas, ylim=(len(personas) - 0.5, -0.5)
    )
    figure.legend(*bottom[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def neighbours(rows: Sequence[Sequence[Image.Image]]) -> Figure:
    """A row per search: the query, then its matches in order."""
    size = (plots.WIDTH, 0.3 + 1.05 * len(rows))
    figure, grid = plt.subplots(len(rows), len(rows[0]), figsize=size, squeeze=False)
    for axes, picture in zip(grid.flat, (p for row in rows for p in row), strict=True):
        axes.imshow(picture)
        axes.axis("off")
    for place, axes in enumerate(grid[0]):
        axes.set_title(f"no. {place}" if place else "query", weight="normal" if place else "bold")
    return figure


def calibration_plot(targets: np.ndarray, predictions: Mapping[str, np.ndarray]) -> Axes:
    _, axes = plt.subplots(figsize=(plots.WIDTH, 3.4))
    axes.plot([0, 1], [0, 1], color="black", linewidth=0.7, label="perfect")
    for name, look in plots.lines(predictions).items():
        axes.plot(*calibration(targets, predictions[name]).to_numpy().T, label=name, **look)
    axes.set(
        xlabel="share that the model predicts", ylabel="share that people gave", aspect="equal"
    )
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return axes


def shop_page(shop: Shop, rows: Mapping[str, Sequence[str]]) -> Figure:
    """A headed row of pictures and titles for each list of ids. A grey tile stands in for no picture."""
    figure, titles = plt.figure(figsize=(plots.WIDTH, 1.9 * len(rows))), shop.titles()
    blank = Image.new("RGB", (8, 8), "#e9e6e0")
    strips = figure.subfigures(len(rows), squeeze=False).ravel()
    for strip, (heading, items) in zip(strips, rows.items(), strict=True):
        strip.suptitle(textwrap.shorten(heading, 95), x=0.01, ha="left", size=9.5, weight="bold")
        panels = strip.subplots(1, LENGTH)
        for panel in panels:
            panel.axis("off")
        for panel, item in zip(panels, items, strict=False):
            panel.imshow(squares([shop.picture(item) if item in shop.pictures else blank], 192)[0])
            name = textwrap.fill(titles[item], 17, max_lines=2, placeholder="…")
            panel.text(96, 200, name, size=8, ha="center", va="top", in_layout=False)
            panel.set_ylim(262, 0)  # room for the title
    return figure
