from itertools import product

import pandas as pd
import pytest

from helpers.plots.models import plot_comparison

TASKS = {task: {"measure": "F1", "corpus": "news"} for task in ("syntax", "senses")}


def draw(names, *, steps=False, without=()):
    """Models with the same three scores on each task, beside baselines of 30 and 50."""
    rows = [
        (*case, *score) for case in product(names, TASKS) if case not in without for score in enumerate([40, 80, 70])
    ]
    scores = pd.DataFrame(rows, columns=["model", "task", "layer", "value"]).eval("low = value - 1\nhigh = value + 1")
    controls = pd.concat([scores.assign(control="weak", value=30), scores.assign(control="strong", value=50)])
    models = {name: {"layers": 2, "step": place if steps else None} for place, name in enumerate(names)}
    best = scores[scores.layer == 1].assign(chosen="on dev")
    return plot_comparison(scores, controls, best, models=models, tasks=TASKS)


def test_many_models_get_a_row_each_even_if_one_failed_a_task():
    panels = draw("abcde", without=[("a", "senses")]).axes
    assert [ax.get_ylabel() for ax in panels[::2]] == list("abcde")
    assert panels[1].get_title() == "senses: F1 (%)\nbaseline: strong"
    assert not panels[1].has_data()
    baseline, curve, chosen = panels[3].lines
    assert baseline.get_ydata()[0] == 50
    assert curve.get_xydata().tolist() == [[0, 40], [0.5, 80], [1, 70]]
    assert chosen.get_xydata().tolist() == [[0.5, 80]]


@pytest.mark.parametrize(("names", "steps"), [("abcd", False), ("abcdef", True)])
def test_a_few_models_or_many_checkpoints_share_a_panel(names, steps):
    assert len(draw(names, steps=steps).axes) == len(TASKS)


def test_the_baselines_differ_in_style_and_are_named_below_the_panel():
    figure = draw("a")
    figure.draw_without_rendering()
    ax = figure.axes[0]
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.texts] == ["baseline: strong (50%)", "baseline: weak (30%)"]
    assert len({line.get_linestyle() for line in legend.get_lines()}) == 2
    box = legend.get_window_extent()
    assert figure.legends[0].get_window_extent().y1 <= box.y0 and box.y1 <= ax.xaxis.label.get_window_extent().y0
