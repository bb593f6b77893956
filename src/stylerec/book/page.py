"""What a notebook shows: sentences, tables, figures and verdicts.

All text is escaped here, so a product's name shows as typed in the site and in JupyterLab.
"""

import base64
import html
from functools import cache
from string.templatelib import Interpolation, Template

import pandas as pd
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stylerec.book import narrow, plots
from stylerec.chapters.results import Results
from stylerec.data import boutique
from stylerec.data.shop import Shop
from stylerec.evaluation.intervals import Estimate
from stylerec.evaluation.verdicts import Verdict, judge

NO_MATHS = "tex2jax_ignore mathjax_ignore"  # or MathJax would read "$5 and $6" as a formula


def say(*sentences: str) -> None:
    """A paragraph that the code writes, so that it is true of this run."""
    text = " ".join(filter(None, sentences))
    show(t'<p class="said {NO_MATHS}">{text}</p>', text)


def introduce(shop: Shop, *sentences: str) -> None:
    is_sample = is_simulated(shop) and not shop.simulated
    say(f"This run uses {shop.name}.", shop.about, boutique.ABOUT * is_sample, *sentences)


def is_simulated(shop: Shop) -> bool:
    """Also a folder from `stylerec sample`, for as long as most of its items are the boutique's."""
    if shop.simulated or "items" not in shop.tables or "d000" not in shop.item_ids:
        return shop.simulated
    return bool(shop.titles().eq(_boutique_titles().reindex(shop.item_ids)).mean() > 0.5)


@cache
def _boutique_titles() -> pd.Series:
    return boutique.simulate().shop.titles()


def explain_export(shop: Shop, file: str, *sentences: str) -> None:
    """What a run hands over, or for public data what it would."""
    if shop.public:
        say(f"This run is on public data, so it exports nothing. On a folder it writes {file}.")
    else:
        saved = "The fitted model is saved beside it, unless it is a class of your own."
        say(f"This run wrote {file}.", *sentences, saved)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def table(frame: pd.DataFrame, index: bool = True) -> None:
    shown = frame.to_html(
        index=index, border=0, float_format=plots.short, na_rep="", justify="left"
    )
    show(t'<div class="shown-table {NO_MATHS}">{shown:markup}</div>', frame.to_string(index=index))


def results_table(results: pd.DataFrame) -> None:
    """Rows of `Results.frame` as models by metrics, with the 95% intervals in brackets."""
    numbers = results[list(Estimate._fields)].map(plots.short)
    cells = numbers["value"] + " [" + numbers["low"] + ",\N{NO-BREAK SPACE}" + numbers["high"] + "]"
    index = ["dataset", "model"] if results["dataset"].nunique() > 1 else ["model"]
    wide = results.assign(cell=cells).pivot_table("cell", index, "metric", "first", sort=False)
    table(wide.rename_axis(columns=None).reset_index(), index=False)


def differences_table(differences: pd.DataFrame, by_dataset: bool = False) -> None:
    """Rows of `Results.differences`, with a column for each metric, or else for each data set."""
    rows = differences.assign(model=differences["model"] + " minus " + differences["rival"])
    results_table(rows.assign(metric=rows["dataset"], dataset="") if by_dataset else rows)


def figure(drawing: Figure | Axes, caption: str, alt: str) -> None:
    """Show a figure with its caption, and `alt` for readers who cannot see it."""
    whole = drawing.get_figure(root=True)
    assert whole is not None
    if plots.scales_differ(whole) and "scale" not in caption:
        caption += " Each panel has its own scale."
    wide, phone = (base64.b64encode(image).decode() for image in narrow.both(whole))
    notes = {"image/png": {"alt": alt}, "phone": phone}  # the site shows that on a narrow screen
    display({"image/png": wide, "text/plain": alt}, metadata=notes, raw=True)
    show(t'<p class="caption {NO_MATHS}"><em>{caption}</em></p>', caption)


def compare(
    model: str, rival: str, metric: str, gap: Estimate, lower_wins: bool = False, spec: str = "+.3f"
) -> str:
    """A sentence about `model` minus `rival` that claims no more than the interval allows."""
    if gap.low <= 0 <= gap.high:
        outcome = "cannot be told apart from"
    else:
        outcome = "beats" if (gap.low > 0) != lower_wins else "loses to"
    return f"On {metric}, {model} {outcome} {rival}: the paired difference is {gap:{signed(spec)}}."


def signed(spec: str) -> str:
    """The format, made so that what rounds to zero has no minus sign."""
    return spec.replace("+.", "+z.")


def verdict(
    results: Results,
    shop: Shop,
    claim: str,
    claimed: float,
    found: Estimate,
    spec: str = "+.3f",
    tolerance: float = 0,
    untestable: str = "",
) -> None:
    """Judge a source's claim by our interval, show the verdict, and record it.

    `untestable` says why no figure of ours could decide the claim.
    """
    if is_simulated(shop):
        untestable = "Simulated data is no evidence for or against it."
    word = "not testable here" if untestable else judge(found, claimed, tolerance)
    record = results.verdicts[shop.name, claim] = Verdict(shop.name, claim, claimed, *found, word)
    missed = "The claim did not carry over to this data"
    if share := record.share_of_claim:
        missed = f"There is a gain, at {share:.0%} of the claimed size. The full "
        missed += "size did not carry over to this data"
    meaning = {
        "reproduced": "The data bear the claim out.",
        "not reproduced": f"{missed}, which does not refute the source.",
        "inconclusive": "The interval is too wide to tell.",
        "not testable here": untestable,
    }
    text = f"The claim: {claim}. On {shop.name} we measure {found:{signed(spec)}}. {meaning[word]}"
    markup = (
        t'<div class="verdict {NO_MATHS}"><p><strong>Verdict: {word}.</strong> {text}</p></div>'
    )
    show(markup, f"Verdict: {word}. {text}", verdict={**record._asdict(), "spec": spec})


def show(markup: Template, plain: str, script: str = "", **data: object) -> None:
    """Every value in the template is escaped, unless it is marked as `{value:markup}`.

    `data` stays with the output, for the site to read. JupyterLab runs `script` in the markup's place.
    """
    bundle = _Bundle({"text/html": "".join(map(_escaped, markup)), "text/plain": plain})
    if script:
        bundle["application/javascript"] = script
    display(bundle, metadata=data, raw=True)


class _Bundle(dict[str, str]):
    def __str__(self) -> str:
        """What `display` prints outside a notebook."""
        return self["text/plain"]


def _escaped(part: str | Interpolation) -> str:
    if isinstance(part, str):
        return part
    return part.value if part.format_spec == "markup" else html.escape(str(part.value))
