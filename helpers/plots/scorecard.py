"""Every claim's verdict in one figure."""

import re

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.figure import Figure

from helpers.plots.theme import COLOURS

_MARKS = {
    "reproduced": ("o", COLOURS[2]),
    "reproduced with a caveat": ("^", COLOURS[1]),
    "not reproduced": ("X", COLOURS[3]),
    "not judged": ("s", "0.55"),
    "not run": (".", "0.75"),
}
_TOPICS = {
    "3.1": "Attention probes",
    "3.2.1": "Embedding trees",
    "3.2.2": "Parse trees in BERT",
    "4.1": "Maps of senses",
    "4.2": "Disambiguation",
    "4.2.1": "The semantic probe",
    "4.3": "Joining sentences",
    "6.7": "Separate subspaces",
}


def plot_scorecard(card: pd.DataFrame) -> Figure:
    """The claims by section, syntax on the left and senses on the right, each marked with its verdict."""
    figure, panels = plt.subplots(1, 2, figsize=(9.8, 7.4))
    on_left, bottom = card.section < "4.2", 0.0
    for ax, half in zip(panels, (card[on_left], card[~on_left]), strict=True):
        height = 0.0
        for section, claims in half.groupby("section", sort=False):
            ax.text(0, height, f"§{section}  {_TOPICS.get(section, '')}", weight="bold", va="center")
            for row in claims.itertuples():
                height -= 1
                marker, colour = _MARKS[row.verdict]
                ax.plot(0.025, height, marker, color=colour, markersize=8)
                text = re.sub(r" \([^()]*\)$", "", row.claim)
                if pd.notna(row.paper) and pd.notna(row.ours) and row.paper != 1:
                    text += f":  {row.ours:.3g} against {row.paper:.3g}"
                ax.text(0.06, height, text, va="center")
            height -= 1.4
        bottom = min(bottom, height + 0.8)
    for ax in panels:
        ax.set(xlim=(0, 1), ylim=(bottom, 0.6))
        ax.axis("off")
    for verdict, (marker, colour) in _MARKS.items():
        if count := (card.verdict == verdict).sum():
            ax.plot([], [], marker, color=colour, markersize=8, label=f"{verdict} ({count})")
    figure.legend(loc="outside upper center", ncols=5, title="The paper's claims; numbers are ours against the paper's")
    return figure
