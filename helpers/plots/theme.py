"""One look for every figure."""

from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.font_manager import fontManager

COLOURS = sns.color_palette("colorblind")
GREY = "0.35"

# For the scripts that DejaVu lacks.
_FALLBACKS = ("Noto Sans CJK JP", "Noto Sans Thai", "Noto Sans Devanagari", "Arial Unicode MS", "Microsoft YaHei")


def use_theme() -> None:
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette=COLOURS,
        font=["DejaVu Sans", *(name for name in _FALLBACKS if name in fontManager.get_font_names())],
        font_scale=0.85,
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
    return ax if ax is not None else plt.subplots(**options)[1]
