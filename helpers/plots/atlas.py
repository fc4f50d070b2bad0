"""A word's uses as points in a plane."""

import textwrap
from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.offsetbox import AnnotationBbox, HPacker, TextArea, VPacker

from helpers.plots.theme import GREY, freeze_layout, place_labels
from helpers.sentences import runs_on

# The first ten are the interactive page's. All are dark enough to write a cluster's name in.
_PALETTE = (
    *("#0173b2", "#de8f05", "#029e73", "#d5430b", "#cc78bc", "#8c613c", "#3fb0e0", "#5b43b5", "#a3265f", "#8f9a1f"),
    *("#111111", "#17591b", "#ff1f8f", "#b01fff"),
)
_SHAPES = "o^sDvP"  # once the colours run out, they come again in the next shape
_QUOTES = 12  # the most that the margins hold


def _colour(cluster: int) -> str:
    return "0.8" if cluster < 0 else _PALETTE[cluster % len(_PALETTE)]


def _shape(cluster: int) -> str:
    return _SHAPES[max(cluster, 0) // len(_PALETTE) % len(_SHAPES)]


def _plot_points(
    points: np.ndarray, clusters: np.ndarray, names: Mapping[int, str], ax: Axes, *, size: float = 14
) -> Axes:
    """Points [use, 2] coloured by cluster, and grey where that is -1. The axes of such a map have no units."""
    dots = ax.scatter(points[:, 0], points[:, 1], s=size, c=list(map(_colour, clusters)), alpha=0.8, linewidths=0)
    shapes = {cluster: MarkerStyle(_shape(cluster)) for cluster in set(clusters)}
    outlines = {cluster: shape.get_path().transformed(shape.get_transform()) for cluster, shape in shapes.items()}
    dots.set_paths([outlines[cluster] for cluster in clusters])
    if names:  # where `plotted` looks for each dot's cluster
        dots.texts = [names.get(cluster, "") for cluster in clusters]  # type: ignore[attr-defined]
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set(visible=True, color="0.85")
    return ax


def _legend(figure: Figure, names: Mapping[int, str]) -> None:
    keys = [Line2D([], [], color=_colour(cluster), marker=_shape(cluster), linestyle="") for cluster in names]
    for text in figure.legend(keys, names.values(), loc="outside lower center", ncols=min(len(names), 4)).texts:
        text.set_parse_math(False)


def _typical(points: np.ndarray, rows: np.ndarray, lengths: np.ndarray, count: int) -> list[int]:
    """Some of a cluster's `rows`, spread along its longest axis: each of readable length, near a slice's middle."""
    centred = points[rows] - points[rows].mean(axis=0)
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2][0]
    chosen = []
    for part in np.array_split(rows[np.argsort(along)], min(count, len(rows))):
        away = np.linalg.norm(points[part] - np.median(points[part], axis=0), axis=1)
        near = part[np.argsort(away)[: -(-len(part) // 3)]]
        chosen.append(near[np.abs(lengths[near] - 75).argmin()])
    return chosen


def _quotation(use: pd.Series, heading: str, colour: str) -> VPacker:
    """A sentence with its keyword in bold, under a heading and over its source."""

    def piece(text: str, **style: Any) -> TextArea:
        return TextArea(text, textprops={"size": 9.5, "parse_math": False} | style)

    marked = f"{use.sentence[: use.start]}\0{use.sentence[use.start : use.stop]}\0{use.sentence[use.stop :]}"
    excerpt = " ".join(_excerpt(marked, use.start, use.stop + 2, reach=55).split())
    excerpt = excerpt.replace(" …", "\N{NO-BREAK SPACE}…")  # or the dots could get a line to themselves
    lines: list[Artist] = [piece(heading, color=colour, weight="bold")] if heading else []
    bold = True
    for line in textwrap.wrap(excerpt, 20 if runs_on([excerpt[-2], excerpt[-1]]) else 39):
        pieces, bold = list[Artist](), not bold
        for index, part in enumerate(line.split("\0")):
            bold ^= index > 0
            pieces += [piece(part, weight="bold" if bold else "normal")] if part else []
        lines.append(HPacker(children=pieces, align="baseline", pad=0, sep=0))
        bold = not bold
    if isinstance(source := use.get("source"), str) and "url" in use:
        lines.append(piece(f"from “{textwrap.shorten(source, 42, placeholder=' …')}”", size=7.5, color=GREY))
    return VPacker(children=lines, align="left", pad=0, sep=1.5)


def _quote(ax: Axes, points: np.ndarray, clusters: np.ndarray, names: Mapping[int, str], uses: pd.DataFrame) -> None:
    """Sentences in both margins, each with a line to its dot. Larger clusters get more of them."""
    from scipy.optimize import linear_sum_assignment  # here, since the report has no scipy
    from scipy.spatial.distance import cdist

    sizes = pd.Series(clusters[clusters >= 0] if names else clusters).value_counts()[:_QUOTES]
    counts = pd.Series(1, sizes.index)
    for _ in range(_QUOTES - 2 - len(sizes)):
        counts[(sizes / (counts + 1)).idxmax()] += 1
    lengths = uses.sentence.str.len().to_numpy()
    rows = [
        row for c, count in counts.items() for row in _typical(points, np.flatnonzero(clusters == c), lengths, count)
    ]
    spots = ax.transAxes.inverted().transform(ax.transData.transform(points[rows]))
    # Matching dots to slots by the least total distance leaves no two lines crossing.
    heights = np.linspace(0, 1, 2 * -(-len(rows) // 2) + 1)[1::2]
    slots = np.array([(side, height) for side in (-0.02, 1.02) for height in heights])
    above: dict[float, int] = {}  # the cluster of each margin's last quotation
    for at, slot in sorted(
        zip(*linear_sum_assignment(cdist(spots, slots)), strict=True), key=lambda p: -slots[p[1], 1]
    ):
        row, (x, y) = rows[at], slots[slot]
        cluster = clusters[row]
        name = textwrap.shorten(names.get(cluster, ""), 32, placeholder="").rstrip(",")
        heading = f"{name} ({sizes[cluster]})" if name and above.get(x) != cluster else ""
        above[x] = cluster
        box = _quotation(uses.iloc[row], heading, _colour(cluster))
        ax.add_artist(AnnotationBbox(box, (x, y), xycoords="axes fraction", box_alignment=(x < 0, 0.5), frameon=False))
        ends = [np.clip(x, -0.005, 1.005), spots[at, 0]], [y, spots[at, 1]]
        ax.plot(*ends, transform=ax.transAxes, color=_colour(cluster), lw=0.7, clip_on=False)
        across, up = points[row]
        ax.scatter(across, up, s=42, color=_colour(cluster), edgecolors="0.1", linewidths=0.9, zorder=4, label="quoted")


def plot_atlas(
    points: np.ndarray, clusters: np.ndarray, names: Mapping[int, str], *, title: str, uses: pd.DataFrame | None = None
) -> Figure:
    """Figures 4, 9 and 10: a map with each cluster's name and size. `Atlas.view` gives the first three arguments.

    Parameters
    ----------
    points : array [use, 2]
    clusters : array [use]
        Each use's cluster, or -1 for none.
    names : mapping of int to str
        Each cluster's name.
    title : str
    uses : DataFrame, optional
        The table of uses. With it, some sentences of each cluster are quoted in the margins.
    """
    if uses is not None:
        figure = plt.figure(figsize=(12.5, 7.5))
        figure.set_layout_engine("none")  # given as `layout=`, it would give way to the theme's on saving
        ax = _plot_points(points, clusters, names, figure.add_axes((0.27, 0.02, 0.46, 0.91)))
        ax.set_axis_off()
        ax.apply_aspect()
        ax.set_autoscale_on(False)
        figure.suptitle(title, parse_math=False)
        _quote(ax, points, clusters, names, uses)
        return figure
    figure, ax = plt.subplots(figsize=(10, 7.5))
    _plot_points(points, clusters, names, ax).margins(0.09)
    ax.set_title(title, parse_math=False)
    freeze_layout(figure)
    if names:
        anchors = np.array([np.median(points[clusters == cluster], axis=0) for cluster in names])
        texts = [name.replace(", ", "\n") + f"\n({(clusters == cluster).sum()})" for cluster, name in names.items()]
        boxes = [{"boxstyle": "round,pad=0.15", "facecolor": "#ffffffdd", "edgecolor": _colour(c)} for c in names]
        place_labels(
            ax, anchors, texts, avoid=points, styles=[{"size": 9, "bbox": b, "linespacing": 1.1} for b in boxes]
        )
    return figure


def plot_uses(points: np.ndarray, uses: pd.DataFrame, *, title: str, quoted: int = 12) -> Figure:
    """A map of a few dozen uses, some of which show their words.

    Parameters
    ----------
    points : array [use, 2]
    uses : DataFrame
        The table of uses. Its column `label`, if it has one, colours the dots.
    title : str
    quoted : int
        The most uses to quote. They are taken evenly from the table.
    """
    figure, ax = plt.subplots(figsize=(10, 6))
    numbers, labels = pd.factorize(uses.get("label", pd.Series("", uses.index)).fillna(""))
    _plot_points(points, numbers, {}, ax, size=55).margins(0.2, 0.1)
    ax.set_title(title, parse_math=False)
    if len(labels) > 1:
        _legend(figure, dict(enumerate(labels)))
    excerpts = [_excerpt(use.sentence, use.start, use.stop) for use in uses.itertuples()]
    quoted = min(quoted, len(uses), max(600 // max(map(len, excerpts)), 1))  # long ones would cover the dots
    rows = np.linspace(0, len(uses) - 1, quoted).round().astype(int)
    texts = [textwrap.fill(excerpts[row], 44) for row in rows]
    place_labels(ax, points[rows], texts, avoid=points)
    return figure


def _excerpt(sentence: str, start: int, stop: int, reach: int = 45) -> str:
    """The keyword and what lies within `reach` characters of it."""
    before, after = sentence[:start], sentence[stop:]
    if len(before) > reach:
        before = "… " + before[-reach:].split(" ", 1)[-1]
    if len(after) > reach:
        after = after[:reach].rsplit(" ", 1)[0] + " …"
    return before + sentence[start:stop] + after


def plot_atlas_layers(
    points: np.ndarray, clusters: np.ndarray, layers: list[int], *, title: str, names: Mapping[int, str] | None = None
) -> Figure:
    """The maps of up to six layers, from the first to the last.

    Parameters
    ----------
    points : array [layer, use, 2]
    clusters : array [use]
        They colour every map alike.
    layers : list of int
        The layer of each map in `points`.
    title : str
    names : mapping of int to str, optional
        Each cluster's name, for a legend.
    """
    shown = list(range(0, len(layers), max(len(layers) // 6, 1)))
    shown = shown if len(shown) <= 6 else [*shown[:5], len(layers) - 1]
    rows = -(-len(shown) // 3)
    figure, panels = plt.subplots(rows, 3, figsize=(11, 3.5 * rows))
    for ax, index in zip(panels.flat, shown, strict=False):
        _plot_points(points[index], clusters, {}, ax, size=7)
        ax.set_title(f"layer {layers[index]}" if layers[index] else "layer 0 (the input embeddings)")
    for ax in panels.flat[len(shown) :]:
        ax.set_axis_off()
    if names:
        _legend(figure, names)
    figure.suptitle(title, parse_math=False)
    return figure
