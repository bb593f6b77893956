"""The numbers behind the interactive figures. `book/_static/explorers.js` draws them."""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from stylerec.book.page import NO_MATHS, show
from stylerec.data.clicks import Clicks
from stylerec.dpp.mixture import MixtureDPP, log_priors
from stylerec.dpp.models import LowRankDPP
from stylerec.files import bundle
from stylerec.recommenders.top import top_items
from stylerec.scr.model import SCR
from stylerec.scr.restyler import interpolate

STRENGTHS = np.linspace(0, 2, 9)
MAX_PRODUCTS = 150
ELSEWHERE = "This explorer needs JavaScript. In JupyterLab, run its cell to start it."


def vectors(toy: pd.DataFrame) -> None:
    """Two trait vectors to drag, starting from the two rows of `toy`."""
    _show("vectors", {"names": list(toy.index), "vectors": toy.to_numpy().tolist()})


def injection(
    model: SCR, readers: Clicks, styles: Sequence[str], titles: pd.Series, truth: pd.DataFrame
) -> None:
    """Each reader's top eight, for every style and strength."""
    plain, seen = model.score(readers.matrix), readers.matrix.toarray() > 0
    length = min(8, (~seen).sum(axis=1).min())
    steered = [model.inject(readers.matrix, wanted) for wanted in np.eye(len(styles))]
    scores = np.array(
        [[interpolate(plain, one, strength) for strength in STRENGTHS] for one in steered]
    )
    scores = np.where(seen, -np.inf, scores).transpose(2, 0, 1, 3)  # reader, style, strength, item
    tops = top_items(scores.reshape(-1, scores.shape[-1]), length)
    used, numbers = np.unique(tops, return_inverse=True)
    _show(
        "injection",
        {
            "readers": [titles[readers.items[row][:3]].tolist() for row in seen],
            "styles": list(styles),
            "strengths": STRENGTHS.tolist(),
            "titles": titles[readers.items[used]].tolist(),
            "truth": [np.flatnonzero(row).tolist() for row in truth.to_numpy()[used]],
            "lists": numbers.reshape(*scores.shape[:3], length).tolist(),
        },
    )


def basket(models: Mapping[str, LowRankDPP | MixtureDPP], titles: pd.Series) -> None:
    """The models' own parameters for the best-selling products, so that any cart can be completed."""
    clicks, shown = next(iter(models.values())).clicks, {}
    top = np.argsort(-clicks.counts, kind="stable")[:MAX_PRODUCTS]
    for name, model in models.items():
        if isinstance(model, MixtureDPP):
            traits, taste = model.traits, model.taste
            prior = log_priors(traits, taste, model.shares)
        else:  # a mixture of one component
            traits = model.samples[0]
            taste, prior = traits.new_zeros(len(traits), 1), traits.new_zeros(1)
        parts = {"traits": traits[top], "taste": taste[top], "prior": prior}
        shown[name] = {k: v.double().cpu().numpy().round(6).tolist() for k, v in parts.items()}
    names, counts = titles[clicks.items[top]].tolist(), clicks.counts[top].tolist()
    _show("basket", {"titles": names, "counts": counts, "models": shown})


def _show(kind: str, numbers: Mapping[str, object]) -> None:
    packed = json.dumps(numbers, separators=(",", ":"))
    opening = t'<div class="explorer {NO_MATHS}" data-kind="{kind}" data-numbers="{packed}">'
    static = bundle() / "book" / "_static"  # the site loads these itself
    css, code = ((static / f"explorers.{end}").read_text("utf-8") for end in ("css", "js"))
    call = f"explorers.embed(element, ...{json.dumps([css, kind, numbers])});"
    show(opening + t"{ELSEWHERE}</div>", ELSEWHERE, script=f"{code}\n{call}")
