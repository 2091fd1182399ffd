"""Charts in words."""

import numpy as np

from errdash.render import counts, style
from errdash.render.markup import describe_figure


def test_a_curve_is_told_by_points_on_it_and_guide_lines_and_second_axes_are_not():
    x = np.linspace(0, 1, 101)
    traces = [style.reference_line([0, 1], [0, 1]), style.scatter(x=x, y=np.sqrt(x), name=style.escape_text("a<b"))]
    traces.append(style.bar(x=[0.5], y=[3000], yaxis="y2"))
    assert describe_figure(style.figure(traces, style.share_axis("False alarms"), style.share_axis("Recall"))) == (
        "Recall by False alarms. a<b: 0% at 0%, 50.0% at 25.0%, 70.7% at 50.0%, 86.6% at 75.0%, 100% at 100%."
    )


def test_cells_and_bars_are_told_by_name():
    matrix = describe_figure(counts.confusion_matrix(np.array([[6, 4], [2, 8]]), ["cat", "dog"], 0))
    assert "cat as dog: 4" in matrix
    assert "dog as cat: 2" in matrix
    assert "south: 0.250" in describe_figure(counts.ranked_bars(["north", "south"], [0.5, 0.25], "Lift", style.ERROR))
