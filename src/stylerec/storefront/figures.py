"""Draws the page that a shopper would see."""

import textwrap
from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

from stylerec import plots
from stylerec.data.shop import Shop
from stylerec.personas.pictures import squares
from stylerec.storefront.pipeline import LENGTH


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
            name = textwrap.fill(titles[item], 18, max_lines=2, placeholder="…")
            panel.text(96, 200, name, size=7.5, ha="center", va="top", in_layout=False)
            panel.set_ylim(262, 0)  # room for the title
    return figure
