"""One look for every figure."""

from typing import Any

import matplotlib.pyplot as plt
import seaborn as sns
from matplotlib.axes import Axes

COLOURS = sns.color_palette("colorblind")
GREY = "0.35"


def use_theme() -> None:
    sns.set_theme(
        context="notebook",
        style="whitegrid",
        palette=COLOURS,
        font="DejaVu Sans",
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
