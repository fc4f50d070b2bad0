"""Parse trees, as diagrams and as points in a plane."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import batched, product
from typing import Any
from unicodedata import east_asian_width

import matplotlib.pyplot as plt
import numpy as np
from matplotlib import colormaps, patheffects
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, PathPatch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from helpers.geometry import principal_components
from helpers.geometry.trees import squared_distances, tree_depths, tree_distances
from helpers.plots.relations import explain_relation
from helpers.plots.theme import COLOURS, GREY, axes, freeze_layout, place_labels
from helpers.sentences import ParsedSentence, as_written

CLOSE = 1.5  # the authors' threshold on squared distance for a dotted line

_WORD_SIZE = 11  # points
_PANEL_WIDTH = 4.2  # inches: two panels side by side stay legible in a column of text
_LENGTH = ScalarMappable(LogNorm(0.25, 4), colormaps["RdYlBu"])
_OUTLINE = [patheffects.withStroke(linewidth=4, foreground="0.45")]  # or pale yellow would vanish on white
_SOLID: dict[str, Any] = {"linewidth": 3, "path_effects": _OUTLINE, "zorder": 2}
_DOTTED: dict[str, Any] = {"color": "black", "linewidth": 1.8, "linestyle": ":", "zorder": 3}  # no edge may hide it
_BACKGROUND = "0.97"
_HALO = [patheffects.withStroke(linewidth=2.5, foreground=_BACKGROUND)]


@dataclass(frozen=True)
class TreeView:
    """One sentence's tree, with a point for each word.

    Parameters
    ----------
    words : sequence of str
    heads : sequence of int
        Each word's head, counted from 1. The root has 0.
    points : array [word, dim]
    plane : array [word, 2], optional
        Where to draw the points. By default, on their first two principal components.
    """

    words: Sequence[str]
    heads: Sequence[int]
    points: np.ndarray
    plane: np.ndarray | None = None


def tree_views(sentences: Sequence[ParsedSentence], points: np.ndarray) -> list[TreeView]:
    """A view of each sentence that is one tree.

    Parameters
    ----------
    sentences : sequence of ParsedSentence
    points : array [word, dim]
        The points of all the sentences' words, in turn.
    """
    lengths = [len(sentence.words) for sentence in sentences]
    if len(points) != sum(lengths):
        raise ValueError(f"There are {len(points)} points, but the sentences have {sum(lengths)} words.")
    clouds = np.split(points, np.cumsum(lengths))
    return [
        TreeView(sentence.words, sentence.heads, cloud)
        for sentence, cloud in zip(sentences, clouds, strict=False)
        if sentence.heads.count(0) == 1
    ]


def _plane(view: TreeView) -> np.ndarray:
    return principal_components(view.points) if view.plane is None else view.plane


def _edges(heads: Sequence[int]) -> list[tuple[int, int]]:
    """Each edge as the positions of its head and its dependent."""
    return [(head - 1, word) for word, head in enumerate(heads) if head]


def _draw_arc(ax: Axes, start: int, end: int, *, side: int, **style: Any) -> tuple[float, float]:
    """An arc above the words (`side` is 1) or below them (-1). Returns its apex."""
    foot, rise = 0.3 * side, 0.55 * abs(end - start) ** 0.7 * side
    left = start + 0.08 * np.sign(end - start)  # clear of the arc that arrives at this word
    handle = foot + rise * 4 / 3  # a cubic curve climbs three quarters of the way to its handles
    curve = Path([(left, foot), (left, handle), (end, handle), (end, foot)], [Path.MOVETO, *[Path.CURVE4] * 3])
    ax.add_patch(FancyArrowPatch(path=curve, mutation_scale=12, linewidth=1.3, **style))
    return (left + end) / 2, foot + rise


def plot_arcs(
    words: Sequence[str],
    heads: Sequence[int],
    *,
    relations: Sequence[str] | None = None,
    guess: Sequence[int] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A short sentence on one line, with an arrow from each head to its dependent. The root is bold.

    Parameters
    ----------
    words : sequence of str
    heads : sequence of int
        Each word's head, counted from 1. The root has 0.
    relations : sequence of str, optional
        A label for the arrow to each word.
    guess : sequence of int, optional
        The heads of another tree, which is drawn below without directions. An edge is solid if the true tree has it
        too, and dashed if not.
    ax : Axes, optional

    Examples
    --------
    >>> ax = plot_arcs(["Birds", "sing"], [2, 0], relations=["nsubj", "root"])
    >>> [text.get_text() for text in ax.texts]
    ['Birds', 'sing', 'nsubj']
    """
    if any(len(each) != len(words) for each in (heads, relations, guess) if each is not None):
        raise ValueError(f"heads, relations and guess must each have an entry for each of the {len(words)} words.")
    ax = axes(ax, figsize=(0.95 * len(words), 1.6 if guess is None else 2.8))
    centred: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
    for place, (word, head) in enumerate(zip(words, heads, strict=True)):
        ax.text(place, 0, word, size=11, weight="normal" if head else "bold", **centred)
    heights = [-0.1, 0.1]
    for start, end in _edges(heads):
        x, y = _draw_arc(ax, start, end, side=1, color=GREY, arrowstyle="-|>")
        heights.append(y)
        if relations is not None:
            ax.text(x, y, relations[end], size=9, color=COLOURS[0], bbox={"color": "white", "pad": 0.5}, **centred)
    true = set(map(frozenset, _edges(heads)))
    for start, end in _edges([] if guess is None else guess):
        colour, dashes = (COLOURS[0], "-") if frozenset((start, end)) in true else (COLOURS[3], "--")
        heights.append(_draw_arc(ax, start, end, side=-1, color=colour, linestyle=dashes, arrowstyle="-")[1])
    # Not fixed limits, which would cut off the arcs of another panel that shares the axis.
    ax.update_datalim([(-0.5, min(heights) - 0.2), (len(words) - 0.5, max(heights) + 0.2)])
    ax.margins(0)
    ax.autoscale_view()
    ax.set_axis_off()
    return ax


def _width(text: str, **style: Any) -> float:
    """In points."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(**style), False)[0]


def _draw_parse(ax: Axes, sentence: ParsedSentence, top: float) -> tuple[float, float]:
    """Draw downward from `top`, in points. Returns the right and the bottom edge."""
    rows = list(zip(sentence.words, sentence.heads, sentence.relations, strict=True))
    widths = np.array([max(_width(word, size=12), _width(name, size=9.5)) + 14 for word, _, name in rows])
    places = widths.cumsum() - widths / 2
    levels: dict[tuple[int, int], int] = {}  # an arc passes above those that it spans
    for edge in sorted(_edges(sentence.heads), key=np.ptp):
        spanned = [level for other, level in levels.items() if min(edge) <= min(other) and max(other) <= max(edge)]
        levels[edge] = max(spanned, default=0) + 1
    foot = top - 15 * max(levels.values(), default=0) - 5
    for (head, word), level in levels.items():
        start, end, high = places[head] + 5 * np.sign(word - head), places[word], foot + 15 * level + 5
        bend = min(abs(end - start) / 2, 14) * np.sign(end - start)
        corners = [(start, foot), (start, high), (start + bend, high), (end - bend, high), (end, high), (end, foot)]
        arc = Path(corners, [Path.MOVETO, Path.CURVE3, Path.CURVE3, Path.LINETO, Path.CURVE3, Path.CURVE3])
        colour = "0.75" if sentence.relations[word] == "punct" else GREY
        ax.add_patch(FancyArrowPatch(path=arc, arrowstyle="-|>", mutation_scale=11, linewidth=1.2, color=colour))
    for x, (text, head, name) in zip(places, rows, strict=True):
        ax.text(x, foot - 14, text, size=12, weight="normal" if head else "bold", ha="center", parse_math=False)
        ax.text(x, foot - 28, name, size=9.5, color=COLOURS[0], ha="center", parse_math=False)
    return widths.sum(), foot - 46


def plot_parse(sentences: Sequence[ParsedSentence]) -> Figure:
    """Each sentence on a line, with arrows from its heads and each word's relation, above a key in plain words.

    Parameters
    ----------
    sentences : sequence of ParsedSentence
        The figure grows to hold them.
    """
    figure = plt.figure(layout="none")
    ax, width, y = figure.add_axes((0, 0, 1, 1)), 460.0, 0.0
    for sentence in sentences:
        right, y = _draw_parse(ax, sentence, y)
        width = max(width, right)
    note = "An arrow runs from a head to a word that depends on it. Under each word is its relation:"
    ax.text(7, y := y - 8, note, size=9.5, color=GREY)
    names = dict.fromkeys(name for sentence in sentences for name in sentence.relations)
    key = [(name, meaning) for name in sorted(names) if (meaning := explain_relation(name)) != name]
    indent = max((_width(name, size=9.5) for name, _ in key), default=0) + 8
    column = indent + max((_width(meaning, size=9.5) for _, meaning in key), default=0) + 20
    for row in batched(key, max(int(width // column), 1)):
        y -= 14
        for place, (name, meaning) in enumerate(row):
            ax.text(7 + place * column, y, name, size=9.5, color=COLOURS[0], parse_math=False)
            ax.text(7 + place * column + indent, y, meaning, size=9.5, color="0.15")
    ax.set(xlim=(-6, width + 6), ylim=(y - 10, 8))
    ax.set_axis_off()
    figure.set_size_inches((width + 12) / 72, (18 - y) / 72)
    return figure


def _word_styles(view: TreeView) -> list[dict[str, Any]]:
    size = _WORD_SIZE if len(view.words) <= 25 else _WORD_SIZE - 2
    return [{"size": size, "weight": "normal" if head else "bold"} for head in view.heads]


def _hang(view: TreeView) -> tuple[np.ndarray, float]:
    """When the tree hangs from its root: each word's place [word, 2], in points across and levels up, and its width."""
    halves = np.zeros(len(view.words))
    for word, (text, style) in enumerate(zip(view.words, _word_styles(view), strict=True)):
        halves[word] = _width(text, **style) / 2 + 0.4 * style["size"]
    depths, places = tree_depths(view.heads), np.zeros(len(view.words))

    def pack(head: int) -> list[int]:
        """Pack the branches under a head from left to right, each word above the middle of its own. Returns them."""
        packed: list[int] = []
        for word in np.flatnonzero(np.equal(view.heads, head)).tolist():
            branch = pack(word + 1)
            if children := [below for below in branch if view.heads[below] == word + 1]:
                places[word] = places[[children[0], children[-1]]].mean()
            branch.append(word)
            level = [(left, right) for left, right in product(packed, branch) if depths[left] == depths[right]]
            places[branch] += max((places[a] + halves[a] + halves[b] - places[b] for a, b in level), default=0)
            packed += branch
        return packed

    pack(0)
    left, right = (places - halves).min(), (places + halves).max()
    return np.column_stack([places - (left + right) / 2, -depths]), right - left


def _draw_tree(ax: Axes, view: TreeView, places: np.ndarray) -> None:
    levels = -places[:, 1].min()
    spare = 0.5 + max(3 - levels, 0) / 2
    clear = np.array([0, min(0.035 * (levels + 2 * spare), 0.27)])  # between a word's middle and its lines
    for head, word in _edges(view.heads):
        start, end = places[head] - clear, places[word] + clear
        middle = (start[1] + end[1]) / 2
        curve = Path([start, (start[0], middle), (end[0], middle), end], [Path.MOVETO, *[Path.CURVE4] * 3])
        ax.add_patch(PathPatch(curve, fill=False, edgecolor="0.55", linewidth=1.3))
    for (x, y), text, style in zip(places, view.words, _word_styles(view), strict=True):
        ax.text(x, y, text, ha="center", va="center", parse_math=False, **style)
    ax.set(ylim=(-levels - spare, spare), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)


def _facing(view: TreeView, places: np.ndarray) -> TreeView:
    """The view, mirrored to lie as nearly as it can like the words' `places` in the diagram."""
    if view.plane is not None:
        return view
    plane = _plane(view)
    agree = ((plane - plane.mean(axis=0)) * places).sum(axis=0)
    return replace(view, plane=plane * np.where(agree < 0, -1, 1))


def _quoted(words: Sequence[str], inches: float) -> str:
    """The sentence as it would be written, in lines that fit a heading of that width."""
    text = re.sub(r'" (.*?) "', r"‘\1’", as_written(words).text)
    text = re.sub(r'^" | "$', "", text)  # a quotation that runs beyond the sentence
    text = re.sub(r" (?=[.,;:!?%)]+(?:[ ’]|$)|n't\b|'(?:s|re|ve|ll|d|m)\b)|(?<=[$(]) ", "", text)
    letters = 10.6 / np.mean([1 + (east_asian_width(letter) == "W") for letter in text])  # in an inch
    return textwrap.fill(f"“{text}”", int(letters * inches))


def _draw_embedding(ax: Axes, view: TreeView) -> tuple[np.ndarray, np.ndarray]:
    """Returns the words' places [word, 2] and the lines [line, end, 2]."""
    plane = _plane(view)
    squared, is_edge = squared_distances(view.points), tree_distances(view.heads) == 1
    pairs = np.argwhere(np.triu(is_edge | (squared < CLOSE), 1))
    for pair in map(tuple, pairs):
        solid = _SOLID | {"color": _LENGTH.to_rgba(squared[pair].clip(0.25, 4))}
        ax.plot(*plane[list(pair)].T, **(solid if is_edge[pair] else _DOTTED))
    ax.plot(*plane.T, "o", color="0.15", markersize=4, zorder=4)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    ax.set_facecolor(_BACKGROUND)
    return plane, plane[pairs]


def _ink(lines: np.ndarray, point: float) -> np.ndarray:
    """Places [any, 2] all along both sides of the lines, for labels to avoid. `point` is a printer's, in data units."""
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    step = max(point / 2, lengths.sum() / 3000)  # coarser in a huge tree, which would be slow
    places = [np.empty((0, 2))]
    for (start, end), length in zip(lines[lengths > 0], lengths[lengths > 0], strict=True):
        along, aside = np.linspace(start, end, 2 + int(length / step)), (end - start)[::-1] * [1, -1] / length
        places += [along + 1.5 * point * aside, along - 1.5 * point * aside]
    return np.concatenate(places)


def _frame(ax: Axes, plane: np.ndarray) -> None:
    """Fill a settled panel with the points, at one scale on both axes, leaving room for labels at the rim."""
    size = np.array(ax.bbox.size) / ax.figure.dpi  # inches
    reach = size / 2 * ((np.ptp(plane, axis=0) / (size - [0.9, 0.55])).max() or 1)
    middle = (plane.min(axis=0) + plane.max(axis=0)) / 2
    xlim, ylim = zip(middle - reach, middle + reach, strict=True)
    ax.set(xlim=xlim, ylim=ylim)


def _finish(figure: Figure, panels: Sequence[Axes], views: Sequence[TreeView]) -> Figure:
    drawn = [_draw_embedding(ax, view) for ax, view in zip(panels, views, strict=True)]
    gap = 0.1 / figure.get_figheight()
    bar = figure.colorbar(_LENGTH, ax=figure.axes, location="bottom", shrink=0.42, aspect=30, anchor=(0.9, 1), pad=gap)
    bar.set_label("squared length of the edge, before flattening", size=9.5)
    bar.set_ticks([0.25, 0.5, 1, 2, 4], labels=["≤ ¼", "½", "1 (ideal)", "2", "≥ 4"])
    bar.minorticks_off()
    keys = [Line2D([], [], color=_LENGTH.cmap(0.5), **_SOLID), Line2D([], [], **_DOTTED)]
    names = ["edge of the tree (the root is bold)", f"no edge, yet close (squared distance under {CLOSE})"]
    figure.legend(keys, names, loc="lower left", fontsize=9.5)
    freeze_layout(figure)
    for ax, view, (plane, lines) in zip(panels, views, drawn, strict=True):
        _frame(ax, plane)
        styles = [style | {"path_effects": _HALO} for style in _word_styles(view)]
        point = ax.viewLim.width / ax.bbox.width * figure.dpi / 72
        place_labels(ax, plane, view.words, avoid=_ink(lines, point), styles=styles)
    return figure


def plot_parse_trees(views: Sequence[TreeView]) -> Figure:
    """Figures 2 and 8: a row for each sentence, with its text, and its tree beside its embedding.

    Parameters
    ----------
    views : sequence of TreeView
        The figure grows to hold the widest tree.
    """
    diagrams, spans = zip(*map(_hang, views), strict=True)
    reach = max(*spans, 72 * (_PANEL_WIDTH - 0.2)) / 2  # points on either side of a tree's middle
    widths = [reach / 36 + 0.2, _PANEL_WIDTH]
    headings = [_quoted(view.words, sum(widths)) for view in views]
    heights = [max(2.7, 0.14 * len(places), 0.3 * np.ptp(places[:, 1])) for places in diagrams]
    size = sum(widths), sum(heights) + sum(0.45 + 0.2 * heading.count("\n") for heading in headings) + 0.9
    figure = plt.figure(figsize=size, layout="constrained")  # Matplotlib's usual margins would crowd the words
    rows = figure.subplots(len(views), 2, width_ratios=widths, height_ratios=heights, squeeze=False)
    for ax, view, places, heading in zip(rows[:, 0], views, diagrams, headings, strict=True):
        _draw_tree(ax, view, places)
        ax.set_xlim(-reach, reach)
        ax.set_title(heading, loc="left", size=12, pad=9, parse_math=False)
    for ax, name in zip(rows[-1], ["the parse tree", "the model's points, flattened to a plane"], strict=True):
        ax.set_xlabel(name, size=_WORD_SIZE, color=GREY, weight="bold")
    return _finish(figure, list(rows[:, 1]), list(map(_facing, views, diagrams)))


def plot_tree_embeddings(views: Mapping[str, TreeView], *, width: float = 3.3) -> Figure:
    """Figure 7: a panel for each embedding of a tree. Four or more make two columns.

    Parameters
    ----------
    views : mapping of str to TreeView
        Each panel's title and content.
    width : float
        Of a panel, in inches.
    """
    columns = len(views) if len(views) < 4 else 2
    rows, across = -(-len(views) // columns), max(width * columns, 2 * _PANEL_WIDTH)
    figure, grid = plt.subplots(
        rows, columns, figsize=(across, 1.2 + (3.5 if rows == 1 else 2.9 * rows)), squeeze=False
    )
    for ax in grid.flat[len(views) :]:
        ax.set_axis_off()
    for ax, title in zip(grid.flat, views, strict=False):
        ax.set_title(title, size=_WORD_SIZE, color=GREY, weight="bold")
    if len(headings := {_quoted(view.words, across) for view in views.values()}) == 1:
        figure.suptitle(headings.pop(), size=12, parse_math=False)
    return _finish(figure, list(grid.flat[: len(views)]), list(views.values()))
