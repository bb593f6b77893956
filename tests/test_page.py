import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from stylerec.book import page, plots
from stylerec.chapters.results import Results
from stylerec.data import Shop
from stylerec.evaluation.intervals import Estimate

TITLE = "<b>50% off</b> $5 *new* $6"


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "display", lambda bundle, **_: outputs.append(bundle))
    return outputs


def test_a_users_text_stays_text(shown):
    page.say(TITLE)
    page.table(pd.DataFrame({TITLE: [TITLE + " and more" * 20]}))
    for output in shown:
        assert "&lt;b&gt;50% off&lt;/b&gt; $5 *new* $6" in output["text/html"]
        assert "<b>" not in output["text/html"] and "..." not in output["text/html"]
        assert "mathjax_ignore" in output["text/html"]


@pytest.mark.parametrize(
    ("gap", "lower_wins", "words"),
    [
        (Estimate(1, 0.5, 2), False, "a beats b"),
        (Estimate(1, 0.5, 2), True, "a loses to b"),
        (Estimate(-1, -2, -0.5), True, "a beats b"),
        (Estimate(1, -0.5, 2), False, "a cannot be told apart from b"),
    ],
)
def test_a_comparison_says_what_the_interval_allows(gap, lower_wins, words):
    assert words in page.compare("a", "b", "m", gap, lower_wins)


def test_simulated_data_gives_no_verdict(shown, boutique):
    page.verdict(Results(), boutique.shop, "it is better", 0.1, Estimate(0.2, 0.1, 0.3))
    assert "not testable here" in shown[0]["text/plain"]


def test_a_claim_about_other_data_gets_no_verdict_and_says_why(shown):
    results, found = Results(), Estimate(0.2, 0.1, 0.3)
    page.verdict(results, Shop("real", {}), "it is better", 0.1, found, untestable="It is private.")
    assert results.verdicts["real", "it is better"].verdict == "not testable here"
    assert shown[0]["text/plain"].endswith("It is private.")


def test_outside_a_notebook_a_sentence_is_printed_plainly(capsys):
    page.say("a < b")
    assert capsys.readouterr().out == "a < b\n"


# Machado, Oliveira and Fernandes (2009), at full severity, for linear RGB.
PROTANOPIA = [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]
DEUTERANOPIA = [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]


@pytest.mark.parametrize("eye", [PROTANOPIA, DEUTERANOPIA])
def test_the_palette_survives_colour_blindness(eye):
    def closest_pair(colours):
        seen = (np.array([to_rgb(c) for c in colours]) ** 2.2 @ np.transpose(eye)).clip(0) ** (
            1 / 2.2
        )
        return np.linalg.norm(seen[:, None] - seen, axis=2)[np.triu_indices(len(seen), 1)].min()

    assert closest_pair(plots.PALETTE[:4]) > 0.15
    assert closest_pair(["#ff7f0e", "#2ca02c", "#d62728"]) < 0.15  # matplotlib's own would fail
