"""The landing page's picture, made from the published results."""

from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import yaml

from stylerec.book import narrow, plots
from stylerec.book.runner import figures
from stylerec.errors import StyleRecError

ALT = "A small bar chart for each chapter, which compares a baseline, the source's method and ours."


def draw_findings(book: Path) -> str:
    """The HTML of a picture: for each entry of findings.yml, its models' published figures."""
    findings = yaml.safe_load((book / "findings.yml").read_bytes())
    plots.use_theme()
    size = (plots.WIDTH, 0.95 * len(findings))
    figure, panels = plt.subplots(-(-len(findings) // 2), 2, figsize=size)
    figure.set_layout_engine("constrained", hspace=0.1, wspace=0.06)
    for panel, entry in zip(panels.ravel(), findings, strict=False):
        table = pd.read_csv(
            book / "results" / entry["chapter"] / "metrics.csv", keep_default_na=False
        )
        table = table.set_index(["dataset", "setting", "metric", "model"])
        for role in ("baseline", "source", "ours"):
            if model := entry.get(role):
                if (key := (entry["dataset"], "", entry["metric"], model)) not in table.index:
                    raise StyleRecError(
                        f"book/findings.yml shows {model} on {entry['dataset']}, which the published "
                        f"{entry['chapter']} lacks. Change that entry, or publish the usual run."
                    )
                value, low, high = table.loc[key]
                errors, colour = [[value - low], [high - value]], plots.colour_of(model)
                bar = panel.barh(model, value, xerr=errors, color=colour, height=0.7, label=role)
                panel.bar_label(bar, [plots.short(value)], padding=3, size=8)
        panel.set_title(entry["question"], size=9.5, weight="bold", loc="right")
        panel.set_xlabel(entry["label"], size=8.5)
        panel.set(xticks=[], ylim=(2.6, -0.6), xmargin=0.22)
        panel.grid(False)
    names = ["a strong baseline", "the source's method", "ours"]
    handles, _ = panels.flat[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside upper center", ncols=3)
    return figures.markup(book, ALT, *narrow.both(figure))
