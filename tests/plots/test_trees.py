from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.text import Text

from helpers.geometry import canonical_embedding, random_branch_embedding
from helpers.plots import (
    TreeView,
    plot_arcs,
    plot_parse,
    plot_parse_trees,
    plot_tree_embeddings,
    tree_views,
)
from helpers.sentences import ParsedSentence


@pytest.mark.parametrize("seed", range(3))
def test_labels_never_overlap_and_stay_as_typed(seed):
    heads = [0] + [1] * 8 + list(range(2, 14))  # PCA piles a star's leaves on one spot
    words = [f"word{index}" for index in range(len(heads) - 1)] + [r"$\x$ <b>"]
    figure = plot_parse_trees([TreeView(words, heads, random_branch_embedding(heads, dim=512, seed=seed))])
    figure.draw_without_rendering()
    for ax in figure.axes[:2]:
        assert sorted(text.get_text() for text in ax.texts) == sorted(words)
        assert not any(a.overlaps(b) for a, b in combinations(map(Text.get_window_extent, ax.texts), 2))


@pytest.mark.parametrize("seed", range(3))
def test_no_label_lies_on_a_line(seed):
    heads = [2, 0, 4, 2, 7, 7, 4, 9, 4, 2]
    view = TreeView(["word"] * 10, heads, random_branch_embedding(heads, dim=64, seed=seed))
    ax = plot_tree_embeddings({"": view}).axes[0]
    lines = [line.get_path().transformed(ax.transData) for line in ax.lines if line.get_linewidth() == 3]
    assert len(lines) == 9
    assert not any(line.intersects_bbox(text.get_window_extent(), filled=False) for line in lines for text in ax.texts)


def test_dotted_lines_come_from_the_full_space():
    def dotted(points):
        figure = plot_parse_trees([TreeView("abcd", [0, 1, 1, 1], points, plane=np.eye(4, 2))])
        return sum(line.get_linestyle() == ":" for line in figure.axes[1].lines)

    points = canonical_embedding([0, 1, 1, 1])
    assert dotted(points) == 0  # though c and d coincide on the page
    points[2] = points[1] + 0.1
    assert dotted(points) == 1


def test_arcs_run_from_head_to_dependent_and_mark_wrong_guesses():
    ax = plot_arcs(["a", r"$\x$", "c"], [3, 3, 0], relations=["det", "amod", "root"], guess=[0, 1, 2])
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == ["a", r"$\x$", "c", "det", "amod"]
    ends = [arc.get_path().vertices[[0, 3], 0].round().tolist() for arc in ax.patches]
    assert ends == [[2, 0], [2, 1], [0, 1], [1, 2]]
    assert [arc.get_linestyle() for arc in ax.patches[2:]] == ["--", "-"]  # b-c is right, though it points backwards
    with pytest.raises(ValueError, match="each of the 3 words"):
        plot_arcs("abc", [3, 3, 0], guess=[0, 1])


def test_a_panel_of_short_arcs_does_not_cut_off_its_neighbours_long_ones():
    figure, (left, right) = plt.subplots(1, 2, sharey=True)
    plot_arcs("abcdef", [0, 1, 1, 1, 1, 1], ax=left)
    plot_arcs("ab", [0, 1], ax=right)
    figure.draw_without_rendering()
    assert max(arc.get_path().get_extents().y1 for arc in left.patches) < left.get_ylim()[1]


def test_views_skip_forests_and_keep_their_own_points():
    trees = [[0, 1], [0, 0, 1], [2, 0]]
    sentences = [ParsedSentence(["w"] * len(h), h, ["dep"] * len(h), ["X"] * len(h), "") for h in trees]
    views = tree_views(sentences, np.arange(7)[:, None])
    assert [view.points.ravel().tolist() for view in views] == [[0, 1], [5, 6]]
    with pytest.raises(ValueError, match="7 words"):
        tree_views(sentences, np.zeros((6, 1)))


def test_a_short_tree_hangs_from_its_root_under_its_sentence():
    words, heads = (
        ['"', "It", "is", "n't", "$", "5", '"', ",", "he", "said", "."],
        [10, 5, 5, 5, 10, 5, 10, 10, 10, 0, 10],
    )
    figure = plot_parse_trees([TreeView(words, heads, random_branch_embedding(heads, dim=64, seed=0))])
    figure.draw_without_rendering()
    tree, embedding = figure.axes[:2]
    assert tree.get_title("left") == "“‘It isn't $5’, he said.”"
    assert [text.get_position()[1] for text in tree.texts] == [-1, -2, -2, -2, -1, -2, -1, -1, -1, 0, -1]
    assert not any(a.overlaps(b) for a, b in combinations(map(Text.get_window_extent, tree.texts), 2))
    across, up = embedding.bbox.size / embedding.viewLim.size
    assert across == pytest.approx(up)


@pytest.mark.parametrize("length", [2, 60])
def test_every_word_is_drawn_inside_its_panel(length):
    view = TreeView(["word"] * length, range(length), canonical_embedding(range(length)))
    for ax in plot_parse_trees([view]).axes[1], *plot_tree_embeddings(dict.fromkeys("abcde", view)).axes[:5]:
        assert all(ax.viewLim.contains(*text.xy) for text in ax.texts) and len(ax.texts) == length


def test_a_parse_has_a_key_and_no_text_overlaps():
    words, relations = ["I", r"$\x$", "internationalisations", "a"], ["nsubj:pass", "root", "obj", "own"]
    figure = plot_parse([ParsedSentence(words, [2, 0, 2, 2], relations, ["_"] * 4, "")] * 2)
    figure.draw_without_rendering()
    (ax,) = figure.axes
    texts, boxes = [text.get_text() for text in ax.texts], [text.get_window_extent() for text in ax.texts]
    assert texts[:8:2] == words and texts[1:8:2] == relations
    assert texts[17:] == ["nsubj:pass", "subject of a passive", "obj", "object", "root", "top of the tree"]
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert [arc.get_path().vertices[5, 0] for arc in ax.patches[:3]] == pytest.approx(
        [ax.texts[index].get_position()[0] for index in (0, 4, 6)], abs=2
    )
