"""Scores with their intervals, as curves and as dots."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation

from helpers.plots.theme import GREY, axes
from helpers.scores import as_estimate, flat, score_table

# A table with the columns value, low and high, or a dictionary of estimates or outcomes.
type Scores = pd.DataFrame | Mapping[Any, Any]

_PERCENTAGES = ("UUAS", "F1", "accuracy", "root accuracy")
_LEVEL_STYLES = ("--", ":", "-.")

LAYER_LABEL = "layer (0 is the input embeddings)"


def _points(scores: Scores, column: str | None, option: str) -> tuple[list[Any], np.ndarray]:
    """The scores' names, and an array of three rows: their values, and the low and high ends of their intervals."""
    if not len(scores):
        raise ValueError("There are no scores to draw.")
    if isinstance(scores, Mapping):
        return list(scores), np.array([as_estimate(score)[:3] for score in scores.values()]).T
    if column is None and not any(scores.index.names):
        raise ValueError(f"Say with {option}= which column names the rows: {', '.join(map(str, scores.columns))}.")
    keys = scores.index if column is None else flat(scores)[column]
    return list(keys), scores[["value", "low", "high"]].to_numpy(dtype=float).T


def layer_axis(ax: Axes) -> None:
    """Label the x axis of `ax` as layers, with ticks at whole numbers."""
    ax.set_xlabel(LAYER_LABEL)
    ax.xaxis.set_major_locator(MaxNLocator(13, integer=True))


def size_axis(ax: Axes, sizes: Sequence[int], label: str) -> None:
    """Make the x axis of `ax` logarithmic, with a tick at each of `sizes`, and name it `label`."""
    ax.set_xscale("log", base=2)
    ax.set_xticks(sizes, [str(size) for size in sizes])
    ax.set_xlabel(label)
    ax.minorticks_off()


def plot_curve(
    scores: Scores, *, x: str | None = None, by: str | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """Draw scores against a setting, as a line with a band for the 95% intervals.

    Parameters
    ----------
    scores : DataFrame or mapping
        A table with the columns `value`, `low` and `high`, or estimates or outcomes by setting.
    x : str, optional
        The table's column of settings. By default, its index.
    by : str, optional
        A column with a line for each of its values.
    ax : Axes, optional
    **style
        Matplotlib's line properties, such as `label`.

    Examples
    --------
    >>> scores = pd.DataFrame({"rank": [8, 64], "value": [62, 77], "low": [60, 75], "high": [64, 79]})
    >>> plot_curve(scores, x="rank").lines[0].get_ydata().tolist()
    [62.0, 77.0]
    """
    if by is not None:
        if isinstance(scores, Mapping) or x is None:
            raise ValueError("by= needs a table, and x= to name its column of settings.")
        ax = axes(ax)
        for name, rows in flat(scores).groupby(by, sort=False, observed=True):
            label = name if isinstance(name, str) else f"{by} = {name}"
            plot_curve(rows, x=x, ax=ax, **{"label": label} | style)
        ax.legend()
        return ax
    settings, (value, low, high) = _points(scores, x, "x")
    if len(set(settings)) < len(settings):
        raise ValueError("A setting has several scores. Pick some of the rows, or draw several lines with by=.")
    ax = axes(ax)
    dots: dict[str, Any] = {"marker": "o", "markersize": 4}
    (line,) = ax.plot(settings, value, **dots | style)
    ax.fill_between(settings, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    if x is not None:
        ax.set_xlabel(x)
    return ax


def plot_by_layer(
    scores: Scores,
    measure: str,
    *,
    by: str | None = None,
    baselines: Mapping[str, Any] | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """One `measure` against the layer, from a task's `sweep` or `run_layers`.

    Parameters
    ----------
    scores : DataFrame or mapping
        A table of scores with a `layer`, or estimates or outcomes by layer.
    measure : str
        Labels the y axis, and picks the rows of a table that has a column `measure`.
    by : str, optional
        A column with a line for each of its values.
    baselines : mapping, optional
        Outcomes, estimates or numbers by name, to draw as horizontal lines.
    ax : Axes, optional
    **style
        Matplotlib's line properties, such as `label`.
    """
    table = flat(score_table(scores, "layer") if isinstance(scores, Mapping) else scores)
    if "measure" in table:
        if measure not in set(table.measure):
            raise ValueError(f"The table has no measure {measure!r}. It has {', '.join(table.measure.unique())}.")
        table = table[table.measure == measure]
    ax = plot_curve(table, x="layer", by=by, ax=ax, **style)
    for (name, baseline), dashes in zip((baselines or {}).items(), cycle(_LEVEL_STYLES)):
        plot_level(_level(baseline, measure), name, ax=ax, style=dashes)
    ax.set_ylabel(f"{measure} (%)" if measure in _PERCENTAGES else measure)
    layer_axis(ax)
    if ax.get_legend_handles_labels()[0]:
        ax.legend()
    return ax


def _level(baseline: Any, measure: str) -> float:
    """A baseline's value. If it is an outcome with several measures, `measure` picks one."""
    if hasattr(baseline, "lead_over") and measure != baseline.measure:
        values = baseline.scores().set_index("measure")["value"]
        return values.get(measure, values.iloc[0])
    estimate = as_estimate(baseline)
    return estimate[0] if isinstance(estimate, Sequence) else estimate


def plot_level(value: float, label: str, *, ax: Axes, style: str = "--") -> None:
    """Draw a baseline or a published `value` as a horizontal line in this `style`, with `label` in the legend."""
    ax.axhline(value, color=GREY, linestyle=style, linewidth=1.1, label=label, zorder=1)


def plot_dots(
    scores: Scores, *, y: str | None = None, ax: Axes | None = None, decimals: int | None = 1, **style: Any
) -> Axes:
    """One row for each named score: a dot with its 95% interval, and its value in a column on the right.

    Parameters
    ----------
    scores : DataFrame or mapping
        A table with the columns `value`, `low` and `high`, or estimates or outcomes by name.
    y : str, optional
        The table's column of names. By default, its index.
    ax : Axes, optional
    decimals : int or None
        How many decimals the written values have. None leaves the values out.
    **style
        Matplotlib's properties for `errorbar`.
    """
    keys, (value, low, high) = _points(scores, y, "y")
    names = [", ".join(map(str, key)) if isinstance(key, tuple) else key for key in keys]
    ax = axes(ax)
    rows = np.arange(len(scores))
    dots = ax.errorbar(value, rows, xerr=np.abs([value - low, high - value]), fmt="o", markersize=5, **style)
    if decimals is not None:
        texts = [f"{point:z.{decimals}f}".replace("-", "−") for point in value]
        # Outside the axes, no line can cross a value. A character is about 0.09 inches wide.
        width = ScaledTranslation(0.09 * max(map(len, texts)) + 0.08, 0, ax.figure.dpi_scale_trans)
        column, colour = ax.get_yaxis_transform() + width, dots.lines[0].get_color()
        for row, point, text in zip(rows, value, texts, strict=True):
            ax.annotate(text, (point, row), (1, row), textcoords=column, ha="right", va="center", color=colour)
        if isinstance(layout := ax.figure.figure.get_layout_engine(), ConstrainedLayoutEngine):
            layout.set(wspace=0.12)  # or the values would look like the ticks of the next panel
    ax.set_yticks(rows, names, parse_math=False)
    ax.set_ylim(len(scores) - 0.5, -0.5)
    return ax
