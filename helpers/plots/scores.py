"""Scores with their intervals, as curves and as dots."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from helpers.plots.theme import GREY, axes

# (value, low, high, n), as in helpers.probes.Estimate.
type Interval = Sequence[float]

LAYER_LABEL = "layer (0 is the input embeddings)"


def layer_axis(ax: Axes) -> None:
    ax.set_xlabel(LAYER_LABEL)
    ax.xaxis.set_major_locator(MaxNLocator(13, integer=True))


def size_axis(ax: Axes, sizes: Sequence[int], label: str) -> None:
    ax.set_xscale("log", base=2)
    ax.set_xticks(sizes, [str(size) for size in sizes])
    ax.set_xlabel(label)
    ax.minorticks_off()


def plot_curve(scores: Mapping[Any, Interval], *, ax: Axes | None = None, **style: Any) -> Axes:
    """A line through each setting's score, in the band of its 95% interval."""
    ax = axes(ax)
    value, low, high = np.array([score[:3] for score in scores.values()]).T
    (line,) = ax.plot(list(scores), value, marker="o", markersize=4, **style)
    ax.fill_between(list(scores), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    return ax


def plot_level(value: float, label: str, *, ax: Axes, style: str = "--") -> None:
    """A baseline or a published value, named in the legend."""
    ax.axhline(value, color=GREY, linestyle=style, linewidth=1.1, label=label, zorder=1)


def plot_dots(
    scores: Mapping[str, Interval], *, ax: Axes | None = None, decimals: int | None = 1, **style: Any
) -> Axes:
    """One row for each named score: a dot, its 95% interval, and unless `decimals` is None, its value."""
    ax = axes(ax)
    value, low, high = np.array([score[:3] for score in scores.values()]).T
    rows = np.arange(len(scores))
    ax.errorbar(value, rows, xerr=np.abs([value - low, high - value]), fmt="o", markersize=5, **style)
    if decimals is not None:
        for row, point, edge in zip(rows, value, np.fmax(high, value), strict=True):
            text, backing = f"{point:.{decimals}f}".replace("-", "−"), {"color": "white", "pad": 0.5}
            ax.annotate(text, (edge, row), (7, 0), textcoords="offset points", va="center", bbox=backing)
        ax.margins(x=0.14)
    ax.set_yticks(rows, list(scores), parse_math=False)
    ax.set_ylim(len(scores) - 0.5, -0.5)
    return ax


def score_table(scores: Mapping[Any, Interval], *index: str) -> pd.DataFrame:
    """Scores as a table with columns value, low, high and n. `index` names the parts of the keys."""
    table = pd.DataFrame([tuple(score) for score in scores.values()], columns=["value", "low", "high", "n"])
    return table.set_index(pd.Index(list(scores)).set_names(list(index)))
