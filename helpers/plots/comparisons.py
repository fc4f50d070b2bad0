"""Panels that set many scores side by side: probes and their controls, models, and sentences alone and joined."""

from collections.abc import Collection, Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.plots.scores import layer_axis, plot_curve, plot_dots, plot_level
from helpers.plots.theme import COLOURS, GREY
from helpers.scores import flat

_QUESTIONS = {
    "binary": "Is there a relation?",
    "matched": "The same, at matched distances",
    "relation": "Which relation?",
}
# For each measure: its panel's title, and the label of its y axis.
_MEASURES = {
    "attention": ("Attention: related or not, at matched distances", "accuracy (%)"),
    "uuas": ("Syntax: the structural probe", "UUAS (%)"),
    "wsd_f1": ("Senses: the nearest centroid", "F1 (%)"),
    "wsd_f1_standardised": ("The same, with standardised dimensions", "F1 (%)"),
}
# For each kind of sentence: its name in a legend, and its colour.
_JOINS = {
    "individual": ("alone", COLOURS[0]),
    "concatenated": ("joined to the other sense", COLOURS[3]),
    "random": ("joined to a random sentence", "0.5"),
}


def plot_attention_controls(scores: pd.DataFrame, *, published: Mapping[str, float] | None = None) -> Figure:
    """A row of panels for each `corpus`, a panel for each `task`, and a dot for each `probe`.

    `scores` is a table of scores with those three columns, whose tasks are an `AttentionTask`'s questions.
    `published` holds the paper's accuracy for some of the tasks, which is marked on the first corpus.
    """
    corpora = flat(scores).groupby("corpus", sort=False)
    size = 11.5, 0.6 + 2.5 * len(corpora)
    figure, panels = plt.subplots(len(corpora), 3, figsize=size, sharex="col", sharey="row", squeeze=False)
    for row, (corpus, own) in zip(panels, corpora, strict=True):
        for ax, (task, title) in zip(row, _QUESTIONS.items(), strict=True):
            ax.set_title(f"{title}\n{corpus}", parse_math=False)
            if (own.task == task).any():  # a treebank without labels cannot pose every question
                plot_dots(own[own.task == task], y="probe", ax=ax)
    for task, value in (published or {}).items():
        ax = panels[0, list(_QUESTIONS).index(task)]
        ax.axvline(value, color=GREY, linestyle="--", linewidth=1, zorder=0, ymax=0.45, label=f"paper: {value}")
        ax.legend(loc="lower left")
    figure.supxlabel("test accuracy (%), with 95% intervals")
    return figure


def plot_across_models(scores: pd.DataFrame, *, next_word: float, one_way: Collection[str] = ()) -> Figure:
    """A panel for each `measure`, with a curve for each `model` against `relative_depth`.

    `scores` is a table of scores with those three columns. The measures are "attention", "uuas", "wsd_f1" and
    "wsd_f1_standardised". `next_word` is the baseline's UUAS, and the models named in `one_way` are dashed.
    """
    figure, panels = plt.subplots(2, 2, figsize=(11.5, 8), sharex=True)
    (attention, syntax), (senses, standardised) = panels
    standardised.sharey(senses)
    for ax, (measure, (title, label)) in zip(panels.flat, _MEASURES.items(), strict=True):
        for model, own in scores[scores.measure == measure].groupby("model", sort=False):
            plot_curve(own, x="relative_depth", ax=ax, label=model, linestyle="--" if model in one_way else "-")
        ax.set(title=title, xlabel="", ylabel=label)
    plot_level(50, "baseline: guessing, or the next word", ax=attention, style=":")
    plot_level(next_word, "", ax=syntax, style=":")
    for ax in (senses, standardised):
        ax.set_xlabel("relative depth (0 is the input embeddings); bands are 95% intervals")
    figure.legend(*attention.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw_last_errors(ax: Axes, errors: pd.DataFrame, published: Mapping[str, tuple[float, float]]) -> None:
    """A pair of bars, alone and joined, for the paper and for each kind of centroid."""
    last = errors[errors.layer == errors.layer.max()].set_index(["sentences", "centroids"]).sort_index()
    for shift, name in [(-0.2, "individual"), (0.2, "concatenated")]:
        ours = last.loc[name].loc[["same form", "held out"]]
        places, heights = np.arange(3) + shift, [published[name][1], *ours.value]
        ax.bar(places, heights, 0.4, color=_JOINS[name][1], label=_JOINS[name][0])
        ax.vlines(places[1:], ours.low, ours.high, color="0.15", linewidth=1.2)
        for place, height, top in zip(places, heights, [heights[0], *ours.high], strict=True):
            ax.annotate(f"{height:.1f}", (place, top), (0, 3), textcoords="offset points", ha="center")
    ax.set_xticks(range(3), ["as\npublished", "ours, by the\npaper's method", "ours, with held-\nout centroids"])
    ax.margins(y=0.1)
    ax.grid(False, axis="x")


def plot_joining(ratios: pd.DataFrame, errors: pd.DataFrame, *, published: Mapping[str, tuple[float, float]]) -> Figure:
    """Figure 5: the similarity ratio by layer, alone and joined, beside the last layer's errors.

    Both are tables of scores by `centroids`, `sentences` and `layer`, whose names are those of `JoinedPairs`.
    `published` holds the paper's last ratio and error, for "individual" and for "concatenated".
    """
    figure, (left, right) = plt.subplots(1, 2, figsize=(8.6, 4), width_ratios=[1.1, 1])
    curves = flat(ratios).query("centroids == 'same form'").sort_values("layer")
    alone, joined = (curves[curves.sentences == name] for name in ("individual", "concatenated"))
    left.fill_between(alone.layer, alone.value, joined.value, color="0.5", alpha=0.12, linewidth=0)
    for name, curve in [("individual", alone), ("concatenated", joined)]:
        label, colour = _JOINS[name]
        plot_curve(curve, x="layer", ax=left, color=colour, label=label, linewidth=2)
        left.plot(curve.layer.max() + 0.6, published[name][0], "D", color=colour, fillstyle="none")
    left.plot([], [], "D", color=GREY, fillstyle="none", label="as published")
    left.axhline(1, color=GREY, linestyle="--", linewidth=1)
    corner = left.get_yaxis_transform()
    left.annotate(
        "equally near both senses", (0.99, 1), (0, 3), corner, "offset points", ha="right", color=GREY, size="small"
    )
    left.set_title("How near is a word to its own sense?", weight="bold")
    left.set_ylabel("mean similarity ratio")
    layer_axis(left)
    _draw_last_errors(right, flat(errors), published)
    right.set_title("How often is it nearer to the other?", weight="bold")
    right.set_ylabel("errors in the last layer (%)")
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3, fontsize="medium")
    return figure


def plot_joining_changes(ratios: pd.DataFrame, errors: pd.DataFrame) -> Figure:
    """What joining does to the similarity ratio and to the errors: tables of changes by `sentences` and `layer`."""
    figure, panels = plt.subplots(1, 2, figsize=(8.6, 3.6))
    labels = "change in the similarity ratio", "change in the errors (points)"
    for ax, changes, label in zip(panels, map(flat, (ratios, errors)), labels, strict=True):
        for name in ("concatenated", "random"):
            rows = changes[changes.sentences == name]
            plot_curve(rows, x="layer", ax=ax, label=_JOINS[name][0], color=_JOINS[name][1])
        # A cosine near zero makes a huge ratio, and one such layer would flatten all the rest.
        widths = changes.high - changes.low
        reach = widths.median()
        steady = changes.value[widths <= 20 * reach]
        low, high = min(steady.min(), 0) - reach, max(steady.max(), 0) + reach
        if low < high:
            ax.set_ylim(low, high)
        ax.axhline(0, color=GREY, linewidth=1)
        ax.set_ylabel(label)
        layer_axis(ax)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, fontsize="medium")
    return figure
