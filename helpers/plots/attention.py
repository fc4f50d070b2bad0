"""Pictures of attention."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from helpers.plots.theme import COLOURS, axes

_BLOCK_LABEL = "layer (1 is the first block; 0 has no attention)"


def _plot_attention_matrix(weights: np.ndarray, words: Sequence[str], *, ax: Axes) -> Axes:
    """One head's weights [attending word, attended word]."""
    ax.imshow(weights, cmap="Blues", vmin=0, vmax=1)
    ax.set_xticks(range(len(words)), words, rotation=90, parse_math=False)
    ax.set_yticks(range(len(words)), words, parse_math=False)
    ax.grid(False)
    return ax


def plot_attention_vector(weights: np.ndarray, words: Sequence[str], pair: tuple[int, int]) -> Figure:
    """Figure 1: the same cell of every matrix in `weights` [layer, head, attending, attended], end to end."""
    layers, heads = weights.shape[:2]
    vector = weights[:, :, pair[0], pair[1]].ravel()
    strongest = np.argsort(-vector)[:2]
    shown = sorted(dict.fromkeys([*strongest.tolist(), 0, len(vector) - 1]))
    figure, panels = plt.subplot_mosaic(
        [[str(entry) for entry in shown], ["vector"] * len(shown)], figsize=(11, 5.8), height_ratios=[3, 2]
    )
    bars = panels["vector"]
    bars.bar(range(len(vector)), vector, width=0.85, linewidth=0)
    bars.bar(shown, vector[shown], width=0.85, linewidth=0, color=COLOURS[3])
    for letter, entry in zip("ABCD", shown, strict=False):
        layer, head = divmod(entry, heads)
        ax = _plot_attention_matrix(weights[layer, head], words, ax=panels[str(entry)])
        ax.add_patch(Rectangle((pair[1] - 0.5, pair[0] - 0.5), 1, 1, fill=False, color=COLOURS[3], linewidth=2))
        ax.set_title(f"{letter}: layer {layer + 1}, head {head + 1}")
        bars.annotate(letter, (entry, vector[entry]), (0, 3), textcoords="offset points", ha="center")
    panels[str(shown[0])].set_ylabel("attending word")
    figure.colorbar(ax.images[0], ax=ax, label="attention weight", shrink=0.8)
    bars.set_xticks(np.arange(layers) * heads + (heads - 1) / 2, [str(layer + 1) for layer in range(layers)])
    bars.grid(False, axis="x")
    for layer in range(0, layers, 2):
        bars.axvspan(layer * heads - 0.5, (layer + 1) * heads - 0.5, color="0.95", zorder=0)
    bars.set(xlim=(-2, len(vector) + 1), ylim=(0, 1.15 * vector.max()), ylabel="attention weight")
    bars.set_xlabel(f"{_BLOCK_LABEL}, with {heads} heads in each")
    title = f"The model-wide attention vector for “{words[pair[0]]}” → “{words[pair[1]]}”"
    bars.set_title(title, parse_math=False)
    return figure


def plot_head_maps(maps: dict[str, np.ndarray], label: str) -> Figure:
    """A [layer, head] map for each name, all on one scale, with its strongest head boxed."""
    rows, top = -(-len(maps) // 4), max(values.max() for values in maps.values())
    figure, panels = plt.subplots(rows, 4, figsize=(11, 2.5 * rows + 0.4), sharex=True, sharey=True)
    for ax, (name, values) in zip(panels.flat, maps.items(), strict=False):
        layers, heads = values.shape
        extent = (0.5, heads + 0.5, 0.5, layers + 0.5)
        image = ax.imshow(values, cmap="Blues", vmin=0, vmax=top, origin="lower", extent=extent, aspect="auto")
        layer, head = divmod(int(values.argmax()), heads)
        ax.add_patch(Rectangle((head + 0.5, layer + 0.5), 1, 1, fill=False, color=COLOURS[3], linewidth=1.5))
        ax.set_title(f"{name}\nlayer {layer + 1}, head {head + 1}: {values.max():.2f}", parse_math=False)
        ax.locator_params(integer=True, nbins=6)
        ax.grid(False)
    for ax in panels.flat[len(maps) :]:
        ax.set_axis_off()
    figure.supxlabel("head")
    figure.supylabel(_BLOCK_LABEL)
    figure.colorbar(image, ax=panels, label=label, shrink=0.6)
    return figure


def plot_confusion(true: Sequence[str], predicted: Sequence[str], *, ax: Axes | None = None) -> Axes:
    """Where each class's examples go, commonest class first."""
    ax = axes(ax, figsize=(9, 7.5))
    order = pd.Series(true).value_counts().index
    shares = pd.crosstab(np.asarray(true), np.asarray(predicted), normalize="index")
    shares = 100 * shares.reindex(index=order, columns=order, fill_value=0)
    options = {"cmap": "Blues", "vmin": 0, "vmax": 100, "xticklabels": True, "yticklabels": True}
    sns.heatmap(shares, ax=ax, square=True, cbar_kws={"label": "% of the true class", "shrink": 0.7}, **options)
    ax.set(xlabel="predicted", ylabel="true")
    return ax
