"""Parse trees, as diagrams and as points in a plane."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from helpers.geometry.tree_embeddings import canonical_embedding, principal_components
from helpers.geometry.trees import squared_distances, tree_depths, tree_distances
from helpers.plots.labels import freeze_layout, place_labels
from helpers.plots.theme import COLOURS, axes

CLOSE = 1.5  # the authors' threshold on squared distance for a dotted line

_DEVIATION = ScalarMappable(LogNorm(0.25, 4), colormaps["RdYlBu"])
_OUTLINE = [patheffects.withStroke(linewidth=3.4, foreground="0.45")]  # or pale yellow would vanish on white
_HALO = [patheffects.withStroke(linewidth=2.5, foreground="white")]


@dataclass(frozen=True)
class TreeView:
    """A tree's words, heads and points [word, dim]. `plane` [word, 2] is where to draw them; by default, PCA."""

    words: Sequence[str]
    heads: Sequence[int]
    points: np.ndarray
    plane: np.ndarray | None = None


def _plot_tree_diagram(words: Sequence[str], heads: Sequence[int], *, ax: Axes | None = None) -> Axes:
    """The sentence reads downward, and each word is indented by its depth in the tree."""
    ax = axes(ax, figsize=(4, 0.25 * len(words) + 0.5))
    depths = tree_depths(heads)
    for row, (word, head) in enumerate(zip(words, heads, strict=True)):
        if head:
            ax.plot([depths[head - 1], depths[head - 1], depths[row]], [head - 1, row, row], color="0.6", linewidth=1)
        style: dict[str, Any] = {"weight": "normal" if head else "bold", "va": "center", "parse_math": False}
        ax.annotate(word, (depths[row], row), (6, 0), textcoords="offset points", **style)
    ax.plot(depths, range(len(words)), "o", color="0.2", markersize=3.5)
    spare = max(12 - len(words), 1) / 2
    ax.set(xlim=(-0.5, 1.6 * max(depths.max(), 4)), ylim=(len(words) - 1 + spare, -spare))
    ax.set_axis_off()
    return ax


def _draw_embedding(ax: Axes, view: TreeView) -> tuple[np.ndarray, np.ndarray]:
    """Returns the words' places, and points along the edges for labels to avoid."""
    plane = principal_components(view.points) if view.plane is None else view.plane
    squared, tree = squared_distances(view.points), tree_distances(view.heads)
    along = []
    for pair in combinations(range(len(plane)), 2):
        ends, colour = plane[list(pair)], _DEVIATION.to_rgba(np.array([squared[pair] / tree[pair]]).clip(0.25, 4))[0]
        if tree[pair] == 1:
            ax.plot(*ends.T, color=colour, linewidth=2.4, path_effects=_OUTLINE, zorder=2)
            along.append(np.linspace(ends[0], ends[1], 15))
        elif squared[pair] < CLOSE:
            ax.plot(*ends.T, color=colour, linewidth=1.8, linestyle=":", zorder=1)
    ax.plot(*plane.T, "o", color="0.15", markersize=4, zorder=3)
    ax.margins(0.16)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.85")
    return plane, np.concatenate(along)


def _finish(figure: Figure, panels: Sequence[Axes], views: Sequence[TreeView]) -> Figure:
    drawn = [_draw_embedding(ax, view) for ax, view in zip(panels, views, strict=True)]
    label = "squared distance ÷ tree distance, before projection"
    bar = figure.colorbar(_DEVIATION, ax=figure.axes, label=label, aspect=30, shrink=min(1, 4 / figure.get_figheight()))
    bar.set_ticks([0.25, 0.5, 1, 2, 4], labels=["¼", "½", "1", "2", "4"])
    bar.minorticks_off()
    keys = [
        Line2D([], [], color=_DEVIATION.cmap(0.5), linewidth=2.4, path_effects=_OUTLINE),
        Line2D([], [], color=_DEVIATION.cmap(0.2), linewidth=1.8, linestyle=":"),
    ]
    names = ["edge of the tree (the root is bold)", f"no edge, yet squared distance under {CLOSE}"]
    figure.legend(keys, names, loc="outside lower center", ncols=2)
    freeze_layout(figure)
    for ax, view, (plane, along) in zip(panels, views, drawn, strict=True):
        styles = [{"weight": "normal" if head else "bold", "size": 9.5, "path_effects": _HALO} for head in view.heads]
        place_labels(ax, plane, view.words, styles, along)
    return figure


def plot_parse_trees(views: Sequence[TreeView]) -> Figure:
    """Figures 2 and 8: for each sentence, its tree beside its embedding."""
    columns = min(len(views), 2)
    rows = -(-len(views) // columns)
    height = max(4.4, 0.19 * max(len(view.words) for view in views))
    size, widths = (6.6 * columns + 1, height * rows + 0.5), [1, 2] * columns
    figure, grid = plt.subplots(rows, 2 * columns, figsize=size, width_ratios=widths)
    panels = list(grid.flat)
    for ax in panels[2 * len(views) :]:
        ax.set_axis_off()
    for ax, view in zip(panels[::2], views, strict=False):
        _plot_tree_diagram(view.words, view.heads, ax=ax)
    return _finish(figure, panels[1 : 2 * len(views) : 2], views)


def plot_tree_embeddings(views: Mapping[str, TreeView]) -> Figure:
    """Figure 7: one panel for each named embedding of a tree."""
    figure, (panels,) = plt.subplots(1, len(views), figsize=(3.3 * len(views) + 1, 4.3), squeeze=False)
    for ax, title in zip(panels, views, strict=True):
        ax.set_title(title)
    return _finish(figure, list(panels), list(views.values()))


def plot_trees_in_cube(trees: Mapping[str, Sequence[int]]) -> Figure:
    """Figure 6: trees of four nodes, each beside its canonical embedding in the unit cube."""
    figure, panels = plt.subplots(1, 2 * len(trees), figsize=(5.2 * len(trees), 3.4), width_ratios=[1, 2] * len(trees))
    oblique = np.array([[1, 0], [0.45, 0.32], [0, 1]])  # the cube's axes on the page
    corners = np.array(list(product((0, 1), repeat=3)))
    for left, ax, (title, heads) in zip(panels[::2], panels[1::2], trees.items(), strict=True):
        _plot_tree_diagram("ABCD", heads, ax=left)
        for edge in combinations(corners, 2):
            if np.abs(edge[0] - edge[1]).sum() == 1:
                ax.plot(*(np.array(edge) @ oblique).T, color="0.8", linewidth=1, zorder=0)
        points = canonical_embedding(heads)
        for node, (name, head) in enumerate(zip("ABCD", heads, strict=True)):
            place = points[node] @ oblique
            ax.plot(*(points[[node, head - 1 if head else node]] @ oblique).T, "o-", color=COLOURS[0], linewidth=2.5)
            text = f"{name} ({', '.join(f'{x:.0f}' for x in points[node])})"
            shift = (0, -15) if place[1] == 0 else (7, 6)
            ax.annotate(text, place, shift, textcoords="offset points", ha="center" if place[1] == 0 else "left")
        ax.set(title=title, xlim=(-0.3, 2), ylim=(-0.2, 1.5), aspect="equal")
        ax.set_axis_off()
    return figure
