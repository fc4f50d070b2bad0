from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from helpers.geometry import canonical_embedding, random_branch_embedding
from helpers.plots import TreeView, plot_parse_trees


@pytest.mark.parametrize("seed", range(3))
def test_labels_never_overlap_and_stay_as_typed(seed):
    heads = [0] + [1] * 8 + list(range(2, 14))  # PCA piles a star's leaves on one spot
    words = [f"word{index}" for index in range(len(heads) - 1)] + [r"$\x$ <b>"]
    figure = plot_parse_trees([TreeView(words, heads, random_branch_embedding(heads, dim=512, seed=seed))])
    figure.draw_without_rendering()
    for ax in figure.axes[:2]:
        assert sorted(text.get_text() for text in ax.texts) == sorted(words)
        assert not any(a.overlaps(b) for a, b in combinations(map(Text.get_window_extent, ax.texts), 2))


def test_dotted_lines_come_from_the_full_space():
    def dotted(points):
        figure = plot_parse_trees([TreeView("abcd", [0, 1, 1, 1], points, plane=np.eye(4, 2))])
        return sum(line.get_linestyle() == ":" for line in figure.axes[1].lines)

    points = canonical_embedding([0, 1, 1, 1])
    assert dotted(points) == 0  # though c and d coincide on the page
    points[2] = points[1] + 0.1
    assert dotted(points) == 1
