"""A word's uses as points in a plane."""

from collections.abc import Mapping
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from helpers.plots.labels import freeze_layout, place_labels
from helpers.plots.theme import COLOURS, axes

_PALETTE = [*COLOURS[:6], COLOURS[9], "#332288", "#882255", "#999933"]  # as on the atlas page


def _colour(cluster: int) -> Any:
    return "0.8" if cluster < 0 else _PALETTE[cluster % len(_PALETTE)]


def plot_points(points: np.ndarray, clusters: np.ndarray, *, ax: Axes | None = None, size: float = 14) -> Axes:
    """Points [use, 2] coloured by cluster, and grey where that is -1. The axes of such a map have no units."""
    ax = axes(ax)
    ax.scatter(
        points[:, 0], points[:, 1], s=size, c=[_colour(cluster) for cluster in clusters], alpha=0.8, linewidths=0
    )
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set(visible=True, color="0.85")
    return ax


def plot_atlas(points: np.ndarray, clusters: np.ndarray, names: Mapping[int, str], *, title: str) -> Figure:
    """Figures 4, 9 and 10: a map with each cluster's name and size."""
    figure, ax = plt.subplots(figsize=(10, 7.5))
    plot_points(points, clusters, ax=ax).margins(0.09)
    ax.set_title(title, parse_math=False)
    freeze_layout(figure)
    if names:
        anchors = np.array([np.median(points[clusters == cluster], axis=0) for cluster in names])
        texts = [name.replace(", ", "\n") + f"\n({(clusters == cluster).sum()})" for cluster, name in names.items()]
        boxes = [{"boxstyle": "round,pad=0.15", "facecolor": "#ffffffdd", "edgecolor": _colour(c)} for c in names]
        place_labels(ax, anchors, texts, [{"size": 9, "bbox": box, "linespacing": 1.1} for box in boxes], points)
    return figure
