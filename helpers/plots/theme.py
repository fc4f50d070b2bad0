"""One look for every figure: its colours and fonts, and labels that keep clear of one another."""

import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import seaborn as sns
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.layout_engine import PlaceHolderLayoutEngine

from helpers.sentences import UNSPACED

# Blue, orange, green, red, purple, brown, pink, grey, yellow and light blue. They differ in lightness as well as hue,
# so colour-blind readers can tell them apart. Seaborn's "colorblind" has three oranges and two pinks.
COLOURS = sns.color_palette(
    ["#0173b2", "#e69f00", "#0fa683", "#cf2400", "#541d92", "#462100", "#ffb1c3", "#6a6a6a", "#e5dc3c", "#50b2ff"]
)
GREY = "0.35"

# For the scripts that DejaVu lacks.
_FALLBACKS = ("Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari", "Arial Unicode MS", "Microsoft YaHei")
_CONDA_FONT = Path(sys.prefix, "fonts", "NotoSansCJKjp-VF.ttf")  # despite its name, it has Chinese and Korean too

_NO_GLYPH = r"Glyph (\d+) .*missing from|Matplotlib currently does not support \w+ natively"

_ANGLES = np.radians([90, 270, 0, 180, 45, 135, 315, 225, 68, 113, 293, 248, 23, 158, 338, 203])
_GAPS = np.array([4, 9, 16, 26, 40, 60, 90])  # points between a label's edge and its anchor
_EAST_ASIAN = re.compile(f"[{UNSPACED}\uac00-\ud7af]")


def _fallback_fonts() -> list[str]:
    if _FALLBACKS[0] not in fontManager.get_font_names() and _CONDA_FONT.exists():
        fontManager.addfont(_CONDA_FONT)
    names = [name for name in _FALLBACKS if name in fontManager.get_font_names()]
    for name in names:
        # Matplotlib warns if a family lacks the weight of a text, even of one that DejaVu can draw.
        faces = [font for font in fontManager.ttflist if font.name == name]
        for weight in {400, 700} - {face.weight for face in faces}:
            fontManager.ttflist.append(replace(faces[0], weight=weight))
    return names


class _GlyphNote:
    """Shows warnings as before, but Matplotlib's, one for each character that it cannot draw, as one note a cell."""

    def __init__(self) -> None:
        self._show = warnings.showwarning
        self._noted_in: int | None = None

    def __call__(self, message: Warning | str, *details: Any, **options: Any) -> None:
        if not (found := re.match(_NO_GLYPH, str(message))):
            self._show(message, *details, **options)
            return
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        cell = shell.execution_count if shell else 0
        if found[1] and cell != self._noted_in:
            self._noted_in = cell
            print(
                f"No font here has {chr(int(found[1]))!r}, so it and its like are drawn as boxes. "
                "Install a font that has it, and add its name to Matplotlib's rcParams['font.family'].",
                file=sys.stderr,
            )


def use_theme() -> None:
    """Set Matplotlib's style and fonts for this process."""
    if not isinstance(warnings.showwarning, _GlyphNote):
        warnings.showwarning = _GlyphNote()
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette=COLOURS,
        font=["DejaVu Sans", *_fallback_fonts()],
        font_scale=0.9,
        rc={
            "figure.constrained_layout.use": True,
            "figure.figsize": (7.5, 4.2),
            "figure.dpi": 80,
            "grid.color": "0.92",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "legend.frameon": False,
            "pdf.fonttype": 42,
        },
    )


def axes(ax: Axes | None, **options: Any) -> Axes:
    """The axes given, or those of a new figure."""
    return ax if ax is not None else plt.subplots(**options)[1]


def freeze_layout(figure: Figure) -> None:
    """Settle where the axes lie. Labels are placed by screen distance, so nothing may move after them."""
    if not isinstance(figure.get_layout_engine(), PlaceHolderLayoutEngine):
        figure.draw_without_rendering()
        figure.set_layout_engine("none")


def place_labels(
    ax: Axes, anchors: np.ndarray, names: Iterable[object], *, avoid: np.ndarray, styles: Sequence[dict[str, Any]] = ()
) -> None:
    """Write each name near its point, clear of the other names. This fixes the figure's layout, so call it last.

    Parameters
    ----------
    ax : Axes
        Where the points are drawn.
    anchors : array [label, 2]
        The points to name.
    names : iterable
        A name for each. It is written as it is, and never read as mathematics.
    avoid : array [point, 2]
        Places that the names should cover as little as they can.
    styles : sequence of dict, optional
        Matplotlib's text properties for each name.
    """
    freeze_layout(ax.figure.figure)
    texts, styles = list(map(str, names)), styles or [{"size": 9}] * len(anchors)
    scale = 72 / ax.figure.dpi  # pixels to points
    spots, avoid = (ax.transData.transform(points) * scale for points in (anchors, avoid))
    frame = ax.bbox.get_points() * scale
    directions = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
    gaps = np.repeat(_GAPS, len(directions))
    directions = np.tile(directions, (len(_GAPS), 1))  # [choice, 2]
    centres, halves = list(spots), [np.full(2, 2.5)] * len(spots)  # the anchors are boxes to avoid too
    crowding = (np.linalg.norm(spots[:, None] - spots, axis=-1) < 30).sum(axis=1)
    for index in np.argsort(-crowding, kind="stable"):
        label = ax.annotate(
            texts[index],
            anchors[index],
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            parse_math=False,
            zorder=5,
            **styles[index],
        )
        if label.get_path_effects() and _EAST_ASIAN.search(texts[index]):
            # Matplotlib has only the hairline weight of Noto's variable font, which fades when drawn as an outline.
            thicker = patheffects.withStroke(linewidth=0.4, foreground=label.get_color())
            label.set_path_effects([*label.get_path_effects(), thicker])
        half = np.array(label.get_window_extent().size) * scale / 2 + (3 if "bbox" in styles[index] else 1.5)
        to_edge = (half / np.abs(directions).clip(min=1e-9)).min(axis=1)
        choices = spots[index] + directions * (to_edge + gaps)[:, None]
        clashes = (np.abs(choices[:, None] - np.array(centres)) < half + np.array(halves)).all(axis=-1).sum(axis=1)
        outside = ((choices - half < frame[0]) | (choices + half > frame[1])).any(axis=1)
        covered = (np.abs(choices[:, None] - avoid) < half).all(axis=-1).sum(axis=1)
        best = np.argmin(1e5 * clashes + 1e4 * outside + 2 * covered + gaps)
        label.xyann = tuple(choices[best] - spots[index])
        centres.append(choices[best])
        halves.append(half)
        if gaps[best] > _GAPS[1]:
            ends = np.stack([spots[index], spots[index] + directions[best] * gaps[best]]) / scale
            line = ax.transData.inverted().transform(ends).T
            ax.plot(*line, color="0.55", linewidth=0.5, scalex=False, scaley=False)
