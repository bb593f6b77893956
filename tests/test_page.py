from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb

from stylerec.book import narrow, page, plots
from stylerec.chapters.results import Results
from stylerec.data import Shop, read_folder, write_folder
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


def test_the_sample_folder_is_simulated_until_its_items_are_ones_own(shown, boutique, tmp_path):
    write_folder(replace(boutique.shop, pictures={}), tmp_path / "my-shop")
    shop, found = read_folder(tmp_path / "my-shop", []), Estimate(0.2, 0.1, 0.3)
    page.introduce(shop)
    page.verdict(Results(), shop, "it is better", 0.1, found)
    shop["items"]["title"] = "A real dress"
    page.verdict(Results(), shop, "it is better", 0.1, found)
    about, sample, real = (output["text/plain"] for output in shown)
    assert "simulated" in about and "not testable" in sample and "Verdict: reproduced" in real


def test_what_rounds_to_zero_has_no_minus_sign():
    assert "is +0.00 (95% interval -0.20" in page.compare(
        "a", "b", "m", Estimate(-0.001, -0.2, 0.2), spec="+.2f"
    )


def scores(*models):
    rows = [
        (m, metric, top, top - 1, top + 1) for m in models for metric, top in [("a", 1), ("b", 9)]
    ]
    return pd.DataFrame(rows, columns=["model", "metric", "value", "low", "high"])


def test_a_model_has_one_colour_whatever_is_beside_it_or_highlighted():
    lines = plots.curves(pd.DataFrame({"ours": [1], "ease": [1], "bm25": [1], "scr": [1]})).lines
    dots = plots.intervals(scores("scr", "ease", "ours"), ["a"], ["scr"]).axes[0].lines[::2]
    assert [line.get_color() for line in dots] == [plots.ORANGE, plots.GREY, plots.BLUE]
    assert [line.get_color() for line in lines] == [
        plots.BLUE,
        plots.GREY,
        plots.GREY,
        plots.ORANGE,
    ]
    assert lines[1].get_linestyle() != lines[2].get_linestyle()
    plt.close("all")


@pytest.mark.parametrize("metrics", ["a", "ab"])
def test_a_caption_says_when_panels_have_different_scales(shown, metrics):
    page.figure(plots.intervals(scores("ours"), list(metrics)), "Scores.", "Dots.")
    assert ("own scale" in shown[1]["text/plain"]) == (metrics == "ab")


def chain():
    boxes = {f"a long step\nnumber {n}": (1.2 * n, 0) for n in range(5)}
    return plots.diagram(boxes, [(0, 1)], [1]).figure


@pytest.mark.parametrize(
    "draw",
    [
        chain,
        lambda: plots.intervals(scores("seasonal-item-cosine", "ours"), ["a", "b"]),
        lambda: (
            plots.dots(pd.DataFrame({"a long name for a column": [1], "b": [2]}, ["x"]), "x").figure
        ),
    ],
)
def test_on_a_phone_nothing_overlaps_or_is_squeezed(draw):
    with plt.rc_context():
        plots.use_theme()
        narrow.both(figure := draw())
        figure.draw_without_rendering()
    assert figure.get_figwidth() == narrow.WIDTH
    assert all(
        panel.get_position().width > 0.5 and panel.get_yticklabels() for panel in figure.axes
    )
    texts = [text for panel in figure.axes for text in panel.texts if text.get_text()]
    boxes = [part.get_window_extent() for part in [*texts, *figure.legends]]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.width for box in boxes)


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
