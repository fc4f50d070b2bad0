"""Several models' scores by layer, with their controls and baselines."""

import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from helpers.plots.scores import layer_axis, plot_curve
from helpers.plots.theme import COLOURS, GREY

type Facts = Mapping[str, Mapping[str, Any]]  # by name

_CONTROLS: dict[str, Any] = {"untrained model": ":", "control task": "-."}
_BASELINE_DASHES: list[Any] = ["--", "-", (0, (10, 3))]
_MARKERS = "os^Dv<>P"  # so that the curves differ in grey print too
_RING: dict[str, Any] = {"marker": "o", "markersize": 10, "markerfacecolor": "none", "linestyle": ""}
_MOST_CURVES = 4  # of unrelated models, that one panel can show apart


def _are_checkpoints(models: Facts) -> bool:
    return len(models) > 2 and all(facts["step"] is not None for facts in [*models.values()][:-1])


def _styles(models: Facts) -> dict[str, dict[str, Any]]:
    """Checkpoints go from light to dark, in the order of their steps."""
    in_order = len(models) > len(COLOURS) or _are_checkpoints(models)
    colours = sns.color_palette("crest", len(models)) if in_order else COLOURS
    return {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(models, colours, cycle(_MARKERS), strict=False)
    }


def _levels(controls: pd.DataFrame) -> pd.Series:
    """The score of each baseline that needs no model, from the highest down."""
    return controls[~controls.control.isin(_CONTROLS)].groupby("control").value.first().sort_values(ascending=False)


def _draw_baselines(ax: Axes, levels: pd.Series) -> None:
    """Their names go under the panel, since the curves may leave no room for them inside it."""
    lines = [
        ax.axhline(value, color=GREY, linestyle=dashes, linewidth=1, zorder=1, label=f"baseline: {name} ({value:.0f}%)")
        for (name, value), dashes in zip(levels.items(), cycle(_BASELINE_DASHES))
    ]
    if lines:
        for text in ax.legend(handles=lines, loc="upper center", bbox_to_anchor=(0.5, -0.22)).get_texts():
            text.set_parse_math(False)


def _draw_gain(ax: Axes, scores: pd.DataFrame, chosen: pd.DataFrame, baseline: float, colour: Any) -> None:
    """One model's curve, filled where it beats the baseline, with its score at the chosen layer."""
    above = (scores.value > baseline).tolist()
    ax.fill_between(scores.x, scores.value, baseline, above, interpolate=True, color=colour, alpha=0.25, linewidth=0)
    ax.axhline(baseline, color=GREY, linestyle="--", linewidth=0.8)
    ax.plot(scores.x, scores.value, color=colour, linewidth=1.7, label=f"{scores.model.iloc[0]}, {scores.task.iloc[0]}")
    ax.vlines(chosen.x, chosen.low, chosen.high, color="0.15", linewidth=1, zorder=3)
    ax.plot(chosen.x, chosen.value, "o", color="0.15", markersize=4)
    for x, value, high in chosen[["x", "value", "high"]].to_numpy():
        above_lines = x, np.nanmax([high, baseline, *scores.value])
        ax.annotate(f"{value:.1f}", above_lines, (0, 3), textcoords="offset points", ha="center", size=9.5)


def _plot_rows(scores: pd.DataFrame, controls: pd.DataFrame, best: pd.DataFrame, models: Facts, tasks: Facts) -> Figure:
    """A row for each model and a column for each task. The tables' column `x` is the relative depth."""
    size = max(1.9 + 2.3 * len(tasks), 7), 1.5 + 0.85 * len(models)
    figure, panels = plt.subplots(len(models), len(tasks), figsize=size, sharex=True, sharey="col", squeeze=False)
    for column, (task, facts), colour in zip(panels.T, tasks.items(), cycle(COLOURS)):
        levels = _levels(controls[controls.task == task])
        levels = levels if len(levels) else pd.Series({"none": np.nan})
        for ax, model in zip(column, models, strict=True):
            own, beside, chosen = (t[(t.task == task) & (t.model == model)] for t in (scores, controls, best))
            if len(own):
                _draw_gain(ax, own, chosen, levels.iloc[0], colour)
            for control, dashes in _CONTROLS.items():
                if len(curve := beside[beside.control == control]):
                    ax.plot(curve.x, curve.value, color=GREY, linestyle=dashes, linewidth=1.1, label=control)
            ax.tick_params(labelsize=8.5, pad=0)
            ax.grid(False, axis="y")
            ax.spines[:].set_visible(False)
        low, high = column[0].get_ylim()
        column[0].set_ylim(low, high + 0.25 * (high - low))  # room for the scores
        column[0].yaxis.set_major_locator(MaxNLocator(3, integer=True))
        column[0].set_title(f"{task}: {facts['measure']} (%)\nbaseline: {levels.index[0]}", parse_math=False)
        column[-1].set_xticks([0, 0.5, 1], ["input", "middle", "last"], size=9.5)
        column[-1].set_xlabel("layer")
    for ax, model in zip(panels[:, 0], models, strict=True):
        ax.set_ylabel(textwrap.fill(model, 20), rotation=0, ha="right", va="center", labelpad=8, parse_math=False)
    keys = {"strongest baseline": Line2D([], [], color=GREY, linestyle="--", linewidth=0.8)}
    keys["chosen layer, with its 95% interval"] = Line2D([], [], color="0.15", marker="o", markersize=4, linestyle="")
    keys |= {c: Line2D([], [], color=GREY, linestyle=s) for c, s in _CONTROLS.items() if c in set(controls.control)}
    figure.legend(keys.values(), keys, loc="outside lower center", ncols=2)
    return figure


def plot_comparison(
    scores: pd.DataFrame, controls: pd.DataFrame, best: pd.DataFrame, *, models: Facts, tasks: Facts
) -> Figure:
    """The figure of a `Comparison`, from its tables. Models of unlike depth are drawn against relative depth.

    A few models, or the checkpoints of one, share a panel for each task. More than that get a row each.
    """
    models = {name: facts for name, facts in models.items() if name in set(scores.model)}
    depths, styles = {name: facts["layers"] for name, facts in models.items()}, _styles(models)
    in_rows = len(models) > _MOST_CURVES and not _are_checkpoints(models)
    relative = in_rows or len(set(depths.values())) > 1
    scores, controls, best = (
        table.assign(x=table.layer / table.model.map(depths) if relative else table.layer)
        for table in (scores, controls, best)
    )
    if in_rows:
        return _plot_rows(scores, controls, best, models, tasks)
    handles: list[Line2D | Patch] = [Line2D([], [], markersize=4, label=name, **styles[name]) for name in models]
    handles.append(Patch(color=GREY, alpha=0.2, linewidth=0, label="95% interval"))
    handles += [
        Line2D([], [], color=GREY, linestyle=s, label=c) for c, s in _CONTROLS.items() if c in set(controls.control)
    ]
    if (best.chosen != "the last").any():
        handles.append(Line2D([], [], color=GREY, label="chosen layer", **_RING))

    columns = len(tasks) if len(tasks) < 4 else 2 if len(tasks) == 4 else 3
    rows, width = -(-len(tasks) // columns), max(3.9 * columns, 5.5)
    across = max(min(int(width / (0.6 + 0.075 * max(len(str(h.get_label())) for h in handles))), len(handles)), 1)
    size = width, 3.8 * rows + 0.25 * -(-len(handles) // across) + 0.1
    figure, panels = plt.subplots(
        rows, columns, figsize=size, squeeze=False, layout=ConstrainedLayoutEngine(wspace=0.06)
    )
    for ax, (task, facts) in zip(panels.flat, tasks.items(), strict=False):
        for model, style in styles.items():
            own, beside, chosen = (t[(t.task == task) & (t.model == model)] for t in (scores, controls, best))
            if len(own):
                plot_curve(own, x="x", ax=ax, **style)
                for control, dashes in _CONTROLS.items():
                    curve = beside[beside.control == control]
                    ax.plot(curve.x, curve.value, color=style["color"], linestyle=dashes, linewidth=1.1)
                ax.plot(
                    *chosen.loc[chosen.chosen != "the last", ["x", "value"]].to_numpy().T, color=style["color"], **_RING
                )
        _draw_baselines(ax, _levels(controls[controls.task == task]))
        ax.margins(y=0.1)
        corpus = textwrap.fill(facts["corpus"], 28)
        ax.set_title(f"{task}\n{corpus}", parse_math=False)
        ax.set_ylabel(f"{facts['measure']} (%)")
        if relative:
            ax.set_xlabel("depth (0 = input, 1 = last layer)")
        else:
            layer_axis(ax)
    for ax in panels.flat[len(tasks) :]:
        ax.remove()
    legend = figure.legend(handles, [str(h.get_label()) for h in handles], loc="outside lower center", ncols=across)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure
