"""An atlas as one HTML file that needs no network, and as a table."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from helpers.atlas.build import Atlas
from helpers.cache import atomic

TABLE_FORMAT = "1"


def save_page(atlas: Atlas, path: str | Path, *, corpus: str) -> None:
    """Write the page, and beside it a Parquet table of `sentence, layer, x, y, cluster`. `corpus` is its credit."""
    path = Path(path)
    uses = atlas.uses
    data = {
        "word": atlas.word,
        "about": f"{len(uses):,} sentences from {corpus} · {atlas.model} · {atlas.method}",
        # Cut here, because Python and JavaScript count characters differently.
        "sentences": [
            (text[:start], text[start:stop], text[stop:])
            for text, start, stop in zip(uses.sentence, uses.start, uses.stop, strict=True)
        ],
        "labels": uses.label.tolist(),
        "layers": [
            {
                "number": layer,
                "points": points.round(4).tolist(),
                "clusters": clusters.tolist(),
                "summary": json.loads(atlas.summary[atlas.summary.layer == layer].to_json(orient="records")),
            }
            for layer, points, clusters in zip(atlas.layers, atlas.points, atlas.clusters, strict=True)
        ],
    }
    template, script = (Path(__file__).with_name(name).read_text("utf-8") for name in ("page.html", "page.js"))
    # With no "<" in it, nothing in the data can close its element.
    page = template.replace("/*SCRIPT*/", script).replace("/*DATA*/", json.dumps(data).replace("<", "\\u003c"))
    rows = {
        "sentence": uses.sentence.tolist() * len(atlas.layers),
        "layer": np.repeat(atlas.layers, len(uses)),
        "x": atlas.points[..., 0].ravel(),
        "y": atlas.points[..., 1].ravel(),
        "cluster": atlas.clusters.ravel(),
    }
    with atomic(path) as page_file, atomic(path.with_suffix(".parquet")) as table_file:
        page_file.write_text(page, encoding="utf-8")
        parquet.write_table(pa.table(rows, metadata={"format": TABLE_FORMAT}), table_file)
