"""Draws a figure twice: as it is, and laid out again for a phone, so its labels keep their size."""

import io
import textwrap
import warnings
from itertools import pairwise

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.gridspec import GridSpec
from matplotlib.legend import Legend
from matplotlib.text import Annotation

WIDTH = 4.2  # inches: on a screen of 390 pixels, 8-point type is 9 pixels high
LETTERS = 44  # of a title, on one line


def both(figure: Figure) -> tuple[bytes, bytes]:
    """The figure as a PNG, and a phone's as a WebP. The figure is closed."""
    figure.savefig(wide := io.BytesIO(), format="png", dpi=130, metadata={"Software": None})
    with warnings.catch_warnings(action="ignore"):  # very long labels leave a phone no margins
        reflow(figure)
        figure.savefig(phone := io.BytesIO(), format="webp", dpi=170, pil_kwargs={"quality": 70})
    plt.close(figure)
    return wide.getvalue(), phone.getvalue()


def reflow(figure: Figure) -> None:
    """Stack the panels, stand a diagram on end, and put the legends underneath."""
    height = figure.get_figheight()
    if all(panel.get_label() == "diagram" for panel in figure.axes):
        height = max(map(_stand_up, figure.axes))
    elif figure.subfigs:
        height *= max(map(_stack, figure.subfigs))
    else:
        height *= _stack(figure)
    for legend in figure.findobj(Legend):
        height += _put_under(legend, figure)
    for part in (figure, *figure.subfigs):
        for text in part.texts:
            text.set_text(textwrap.fill(text.get_text(), LETTERS))
    figure.set_size_inches(WIDTH, height)
    _make_room(figure)


def _make_room(figure: Figure) -> None:
    """Wrap the long labels at the side, and turn those below that run into each other."""
    figure.set_layout_engine("constrained", h_pad=0.08 if len(figure.axes) < 8 else None)
    for panel in figure.axes:
        panel.xaxis.label.set_text(textwrap.fill(panel.get_xlabel(), 34))
        names = [label.get_text() for label in panel.get_yticklabels()]
        if any(len(name) > 24 for name in names):
            panel.set_yticks(panel.get_yticks(), [textwrap.fill(n, 24) for n in names], size=8.5)
    figure.draw_without_rendering()
    for panel in figure.axes:
        labels = panel.get_xticklabels()
        boxes = [label.get_window_extent() for label in labels if label.get_text()]
        if panel.axison and any(one.padded(1).overlaps(other) for one, other in pairwise(boxes)):
            panel.tick_params("x", labelrotation=45, labelrotation_mode="xtick")


def _stack(part: Figure | SubFigure) -> float:
    """Charts go in a column, and a long row of pictures in threes. Returns the growth in height."""
    panels = [panel for panel in part.axes if panel.get_label() != "<colorbar>"]
    places = [place for panel in panels if (place := panel.get_subplotspec())]
    if not places or len(places) < len(panels):
        return 1
    rows, columns = places[0].get_geometry()[:2]
    pictured = any(panel.images or not panel.axison for panel in panels)
    if columns == 1 or (pictured and rows > 1):
        return 1
    columns = 3 if pictured and columns > 4 else 1
    grid = GridSpec(-(-len(panels) // columns), columns, part)  # type: ignore[arg-type]
    for number, panel in enumerate(panels):
        panel.set_subplotspec(grid[number])
        if panel.get_shared_y_axes().joined(panel, panels[0]):
            panel.tick_params(labelleft=True)
        panel.set_ylabel(panel.get_ylabel() or panels[0].get_ylabel(), visible=True)
    return 0.85 * grid.nrows / rows


def _stand_up(diagram: Axes) -> float:
    """What ran from left to right runs down the page. Returns the height that it needs."""
    for text in diagram.texts:
        x, y = text.get_position()
        text.set(position=(y, x), size=9)
        if isinstance(text, Annotation):
            text.xy = text.xy[::-1]
    (left, right), (bottom, top) = diagram.get_xlim(), diagram.get_ylim()
    diagram.set(xlim=(top + 0.15, bottom - 0.15), ylim=(right - 0.1, left + 0.1))
    return 0.75 * (right - left)


def _put_under(legend: Legend, figure: Figure) -> float:
    """Returns the height that it adds. Of several panels' own legends, each stays where it is."""
    if len(figure.findobj(Legend)) > 1:
        return 0
    names = [text.get_text() for text in legend.get_texts()]
    columns = max(1, min(3, LETTERS // (6 + max(map(len, names), default=0))))
    legend.remove()
    figure.legend(
        [*filter(None, legend.legend_handles)],
        names,
        title=legend.get_title().get_text() or None,
        loc="outside lower center",
        ncols=columns,
    )
    return 0.22 * -(-len(names) // columns)
