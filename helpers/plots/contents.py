"""What a finished figure holds: its numbers as a table, and a description for those who cannot see it."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PathCollection, PolyCollection, QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Rectangle
from matplotlib.text import Annotation

COLUMNS = ["panel", "series", "mark", "x", "y", "z", "x_end", "y_end", "value", "x_name", "y_name", "text"]
NAMES_READ_OUT = 8  # of panels, series or labels

type _Marks = Iterator[tuple[str, Any, dict[str, Any]]]  # the kind of mark, its artist, and its columns


def _xy(points: Any) -> dict[str, Any]:
    """Columns from [point, axis], or from one point."""
    return dict(zip("xyz", np.atleast_2d(np.ma.filled(np.ma.asarray(points, dtype=float), np.nan)).T, strict=False))


def _ends(starts: Any, ends: Any) -> dict[str, Any]:
    return _xy(starts) | {f"{name}_end": values for name, values in _xy(ends).items() if name != "z"}


def _cells(grid: Any, centre: float) -> dict[str, Any]:
    rows, columns = np.indices(grid.shape)
    return {
        "x": columns.ravel() + centre,
        "y": rows.ravel() + centre,
        "value": np.ma.filled(grid * 1.0, np.nan).ravel(),
    }


def _lines(ax: Axes) -> _Marks:
    for line in ax.lines:
        points = np.transpose(line.get_data_3d()) if hasattr(line, "get_data_3d") else np.asarray(line.get_xydata())
        if line.get_transform() == ax.get_yaxis_transform():
            yield "level", line, {"y": points[:1, 1]}
        elif line.get_transform() == ax.get_xaxis_transform():
            yield "level", line, {"x": points[:1, 0]}
        elif line.get_transform() != ax.transAxes:  # a line that only points to a label holds no data
            yield "point" if line.get_linestyle() == "None" else "line", line, _xy(points)


def _collections(ax: Axes) -> _Marks:
    for marks in ax.collections:
        if isinstance(marks, PathCollection):
            points = np.transpose(marks._offsets3d) if hasattr(marks, "_offsets3d") else marks.get_offsets()
            yield "point", marks, _xy(points) | {"value": marks.get_array(), "text": getattr(marks, "texts", None)}
        elif isinstance(marks, QuadMesh):
            yield "cell", marks, _cells(marks.get_array(), 0.5)
        elif isinstance(marks, LineCollection):
            if segments := [segment for segment in marks.get_segments() if len(segment)]:
                yield "segment", marks, _ends([each[0] for each in segments], [each[-1] for each in segments])
        elif isinstance(marks, PolyCollection):
            for path in marks.get_paths():
                span = pd.DataFrame(_xy(path.vertices)).groupby("x").y.agg(["min", "max"])
                yield "band", marks, {"x": span.index, "y": span["min"].to_numpy(), "y_end": span["max"].to_numpy()}


def _others(ax: Axes) -> _Marks:
    for image in ax.images:
        if (grid := image.get_array()) is not None and grid.ndim == 2:
            yield "cell", image, _cells(grid, 0)
    group = {id(bar): bars for bars in ax.containers for bar in bars}
    for patch in ax.patches:
        if isinstance(patch, Rectangle) and patch.get_width() and patch.get_height():
            yield "bar", group.get(id(patch), patch), _ends(*patch.get_bbox().get_points())
        elif isinstance(patch, FancyArrowPatch) and (ends := getattr(patch, "_posA_posB", None)):
            yield "arc", patch, _ends(*ends)
    for text in ax.texts:
        if text.get_text():
            place = text.xy if isinstance(text, Annotation) else text.get_position()
            yield "label", text, _xy(place) | {"text": text.get_text()}


def _panels(figure: Figure) -> list[Axes]:
    return [ax for ax in figure.axes if ax.get_label() != "<colorbar>" and (ax.has_data() or ax.texts)]


def _title(ax: Axes) -> str:
    return " ".join((ax.get_title() or ax.get_title("left")).split())


def _names(axis: Axis, places: pd.Series) -> pd.Series:
    """The tick label at each place, on an axis whose ticks are names."""
    labels = pd.Series([label.get_text() for label in axis.get_ticklabels()], dtype=object)
    if labels.str.fullmatch(r"[−\d.,%+-]*|\$.*\$").all():
        return pd.Series(np.nan, places.index)
    return places.map(dict(zip(axis.get_ticklocs(), labels, strict=False)))


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    """Columns as rows, with any single value repeated. A data frame for each artist would be slower than drawing."""
    given = {name: np.asarray(values) for name, values in columns.items() if values is not None}
    cells = (values.ravel().tolist() for values in np.broadcast_arrays(*given.values()))
    return [dict(zip(given, row, strict=True)) for row in zip(*cells, strict=True)]


def _table(ax: Axes, name: str) -> pd.DataFrame:
    rows = []
    for mark, artist, columns in (*_lines(ax), *_collections(ax), *_others(ax)):
        series = str(artist.get_label() or "_")
        rows += _rows(columns | {"panel": name, "series": "" if series[0] == "_" else series, "mark": mark})
    table = pd.DataFrame(rows, columns=COLUMNS).dropna(subset=["x", "y"], how="all")
    x, y = (((table[axis] + table[f"{axis}_end"]) / 2).fillna(table[axis]).round(6) for axis in "xy")
    return table.assign(x_name=_names(ax.xaxis, x), y_name=_names(ax.yaxis, y))


def plotted(figure: Figure) -> pd.DataFrame:
    """A row for each point, bar, cell and label, in its panel's coordinates. Empty columns are left out."""
    tables = [_table(ax, f"{number}. {_title(ax)}".strip(". ")) for number, ax in enumerate(_panels(figure), 1)]
    tables = [table for table in tables if len(table)]
    return pd.concat(tables, ignore_index=True).dropna(axis=1, how="all") if tables else pd.DataFrame(columns=COLUMNS)


def _listed(names: Any) -> str:
    distinct = list(dict.fromkeys(" ".join(name.split()) for name in names if name.strip()))
    return "; ".join(distinct[:NAMES_READ_OUT]) + "; and more" * (len(distinct) > NAMES_READ_OUT)


def _kind(ax: Axes) -> str:
    if ax.images or any(isinstance(marks, QuadMesh) for marks in ax.collections):
        return "a heat map"
    if not ax.axison or not (ax.get_xlabel() or ax.get_ylabel()):
        return "a diagram"
    return " against ".join(" ".join(name.split()) for name in (ax.get_ylabel(), ax.get_xlabel()) if name)


def described(figure: Figure) -> str:
    """The figure's titles, axes and series, in words."""
    panels = _panels(figure)
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in panels))]
    series = _listed(text.get_text() for legend in legends for text in legend.get_texts())
    parts = {
        f"{len(panels)} panels" if len(panels) > 1 else "Title": _listed([figure.get_suptitle(), *map(_title, panels)]),
        "Shown": _listed(map(_kind, panels)),
        "Series": series,
        "Labels": "" if series else _listed(text.get_text() for ax in panels for text in ax.texts),
    }
    return " ".join(f"{name}: {text}." for name, text in parts.items() if text)
