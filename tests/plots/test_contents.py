import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns

from helpers.plots import plot_atlas, plot_dots
from helpers.plots.contents import described, plotted


@pytest.fixture
def ax():
    figure, ax = plt.subplots()
    yield ax
    plt.close(figure)


def rows(ax, *columns):
    return plotted(ax.figure)[list(columns)].fillna("").to_numpy().tolist()


def test_a_curve_comes_with_its_band_and_baseline(ax):
    ax.plot([1, 2], [70, 80], label="BERT")
    ax.fill_between([1, 2], [69, 78], [71, 82])
    ax.axhline(50, label="chance")
    assert rows(ax, "series", "mark", "x", "y", "y_end") == [
        ["BERT", "line", 1, 70, ""],
        ["BERT", "line", 2, 80, ""],
        ["chance", "level", "", 50, ""],
        ["", "band", 1, 69, 71],
        ["", "band", 2, 78, 82],
    ]


def test_bars_and_intervals_keep_their_names(ax):
    ax.barh(["det", "amod"], [3, 5], label="ours")
    ax.hlines([1], [4], [6])
    assert rows(ax, "series", "y_name", "x", "x_end") == [
        ["", "amod", 4, 6],
        ["ours", "det", 0, 3],
        ["ours", "amod", 0, 5],
    ]


def test_a_heat_map_gives_its_cells_and_not_its_colour_bar(ax):
    sns.heatmap([[1, 2], [3, 4]], xticklabels=["a", "b"], yticklabels=["c", "d"], ax=ax)
    assert rows(ax, "x_name", "y_name", "value") == [["a", "c", 1], ["b", "c", 2], ["a", "d", 3], ["b", "d", 4]]


def test_a_label_stands_at_its_point(ax):
    ax.scatter([1.5], [2.5])
    ax.annotate("ferry", (1.5, 2.5), (9, 9), textcoords="offset points")
    assert rows(ax, "mark", "x", "y", "text") == [["point", 1.5, 2.5, ""], ["label", 1.5, 2.5, "ferry"]]


def test_the_values_of_dots_stand_clear_of_the_axes_and_belong_to_their_dots(ax):
    plot_dots({"near zero": (-0.012, -0.02, -0.004, 9), "far": (-12.5, -14, -11, 9)}, ax=ax, decimals=3)
    ax.figure.draw_without_rendering()
    assert all(text.get_window_extent().x0 > ax.bbox.x1 for text in ax.texts)
    labels = plotted(ax.figure).query("mark == 'label'")
    assert labels[["x", "y_name", "text"]].to_numpy().tolist() == [
        [-0.012, "near zero", "−0.012"],
        [-12.5, "far", "−12.500"],
    ]


def test_a_blank_figure_has_no_rows(ax):
    assert plotted(ax.figure).empty and described(ax.figure) == ""


def test_a_description_names_the_title_the_axes_and_the_series(ax):
    ax.plot([1, 2], label="BERT")
    ax.set(title="Parse trees", xlabel="layer", ylabel="UUAS")
    ax.legend()
    assert described(ax.figure) == "Title: Parse trees. Shown: UUAS against layer. Series: BERT."


def test_a_maps_data_name_each_dots_cluster_and_leave_out_the_pointers():
    points, clusters = np.random.default_rng(0).normal(size=(9, 2)), np.array([0, 1, -1] * 3)
    uses = pd.DataFrame({"sentence": [f"The bank, {n}." for n in range(9)], "start": 4, "stop": 8})
    figure = plot_atlas(points, clusters, {0: "river", 1: "money"}, title="", uses=uses)
    table = plotted(figure)
    plt.close(figure)
    dots = table[table.series != "quoted"]
    assert list(dots.text) == ["river", "money", ""] * 3
    assert np.allclose(dots[["x", "y"]], points)
