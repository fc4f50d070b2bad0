"""The atlas inside JupyterLab."""

import html
from typing import TYPE_CHECKING, Any

from helpers.atlas.build import build_atlas
from helpers.corpora import SentenceIndex
from helpers.models import Encoder

if TYPE_CHECKING:
    from helpers.probes import SemanticProbe


def explore(
    index: SentenceIndex, encoder: Encoder, *, limit: int = 1000, probe: "SemanticProbe | None" = None, seed: int = 0
) -> Any:
    """A box for a word and a choice of layer. Enter, or a new layer, draws the map and lists its clusters."""
    import ipywidgets as widgets
    import matplotlib.pyplot as plt
    from IPython.display import display

    from helpers.plots import plot_atlas

    word = widgets.Text(placeholder="a word or phrase, then Enter", description="Word", continuous_update=False)
    layer = widgets.IntSlider(encoder.n_layers, 0, encoder.n_layers, description="Layer", continuous_update=False)
    picture, notes = widgets.Output(), widgets.HTML()

    def show(_change: Any) -> None:
        if not word.value.strip():
            return
        picture.clear_output()
        notes.value = "Working …"
        with picture:  # the progress bars appear here
            try:
                uses = index.search(word.value, limit=limit, seed=seed)
                atlas = build_atlas(uses, encoder, layers=[layer.value], probe=probe, seed=seed)
            except (OSError, ValueError) as error:
                notes.value = html.escape(str(error))
                return
            figure = plot_atlas(*atlas.view(layer.value), title=f"“{atlas.word}”, layer {layer.value}")
            plt.close(figure)
            display(figure)
            lines = []
            for row in atlas.summary.itertuples():
                gloss = f" · predicted sense, {html.escape(row.gloss)}" if row.gloss else ""
                central = "".join(f"<li>{html.escape(text)}</li>" for text in uses.sentence[row.central])
                lines.append(f"<b>{html.escape(row.terms)}</b>{gloss}<ul>{central}</ul>")
            # The classes keep MathJax from reading a sentence's dollar signs.
            notes.value = f'<div class="tex2jax_ignore mathjax_ignore" style="line-height: 1.4">{"".join(lines)}</div>'

    word.observe(show, "value")
    layer.observe(show, "value")
    return widgets.VBox([widgets.HBox([word, layer]), picture, notes])
