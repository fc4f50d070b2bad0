"""A sentence's parse tree as it forms in BERT's layers, for a page and for JupyterLab.

The report imports this package, and has no torch. So whatever needs a model is imported where it is used.
"""

import html
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from helpers.geometry.trees import align, principal_components, spanning_tree, squared_distances
from helpers.sentences import ParsedSentence, as_written

if TYPE_CHECKING:
    from helpers.models import Encoder

__all__ = ["explore_trees", "explorer_page", "store_sentences"]

HERE = Path(__file__).parent
STORED = HERE / "sentences.json"
MOST_WORDS = 40  # more cannot be told apart on the map

_OPENING_LAYER = 7
_CREDIT = "UD English-EWT's test set (Silveira et al., 2014; CC BY-SA 4.0)"
# A widget dies with its kernel, and JupyterLab then writes an error in its place. The page below it lives on.
_STYLE = """<style>
.jp-OutputArea-child:not(:has(.explorer-box)):has(+ .jp-OutputArea-child .explorer-page) { display: none }
</style>"""


def _tree(parsed: ParsedSentence, kept: list[int]) -> dict[str, list]:
    """The tree among the `kept` words. Its heads count from 0, and the root's is -1."""
    from helpers.plots import explain_relation

    return {
        "heads": [kept.index(parsed.heads[word] - 1) if parsed.heads[word] else -1 for word in kept],
        "relations": [parsed.relations[word] for word in kept],
        "meanings": [explain_relation(parsed.relations[word]) for word in kept],
    }


def _layers(points: np.ndarray) -> list[dict[str, list]]:
    """Each layer's picture, squared distances and guessed tree, from the probes' `points` [layer, word, rank]."""
    planes = [principal_components(layer) for layer in points]
    # From the opening layer outward, each picture is turned to match the last, so that a word can be followed.
    for layer in [*range(_OPENING_LAYER + 1, len(planes)), *reversed(range(_OPENING_LAYER))]:
        planes[layer] = align(planes[layer], planes[layer - 1 if layer > _OPENING_LAYER else layer + 1])
    return [
        {
            "plane": plane.round(2).tolist(),
            "squared": [row[:word] for word, row in enumerate(squared.round(2).tolist())],  # to each earlier word
            "guess": [head - 1 for head in spanning_tree(squared)],
        }
        for plane, squared in zip(planes, map(squared_distances, points), strict=True)
    ]


def describe(parsed: ParsedSentence, encoder: "Encoder", *, typed: bool = False) -> dict[str, Any]:
    """What the view needs of one sentence. Punctuation is left out, as it is from every score of a tree."""
    from helpers.probes.shipped import layer_probes, promote_prepositions

    kept = [word for word, is_mark in enumerate(parsed.punctuation) if not is_mark]
    if not 2 <= len(kept) <= MOST_WORDS:
        raise ValueError(f"Type one sentence of 2 to {MOST_WORDS} words; this has {len(kept)}.")
    vectors = encoder.embed([parsed.words])[:, kept]  # [layer, word, dim]
    points = np.array([probe.transform(own) for probe, own in zip(layer_probes(), vectors, strict=True)], float)
    return {
        "text": as_written(parsed.words).text,
        "words": [parsed.words[word] for word in kept],
        "typed": typed,
        "trees": {"leaves": _tree(parsed, kept), "links": _tree(promote_prepositions(parsed), kept)},
        "layers": _layers(points),
    }


def _is_plain(parsed: ParsedSentence) -> bool:
    """Whether it is a short, whole sentence with a preposition, which names nobody."""
    words, relations = parsed.words, parsed.relations
    is_whole = words[0].istitle() and words[-1] == "." and "nsubj" in relations and "obl" in relations
    is_clean = all(map(str.isalpha, words[:-1])) and not {"PROPN", "X"} & set(parsed.tags)
    return 8 <= len(words) <= 14 and is_whole and is_clean and "case" in relations


def _order(sentence: dict[str, Any]) -> tuple[bool, int, int]:
    """Short sentences with many prepositions come first. The view's text is ambiguous where a preposition repeats."""
    words, relations = sentence["words"], sentence["trees"]["links"]["relations"]
    prepositions = [word for word, relation in zip(words, relations, strict=True) if relation == "prep"]
    return any(words.count(word) > 1 for word in prepositions), -len(prepositions), len(words)


def store_sentences() -> None:
    """Write the sentences that come with the package again: twenty plain ones, drawn before any is scored."""
    from helpers.corpora.catalogue import TREEBANKS
    from helpers.models import Encoder

    _, read = TREEBANKS["ewt"]
    (_, _, test), encoder = read(), Encoder()
    plain = [parsed for parsed in test if isinstance(parsed, ParsedSentence) and _is_plain(parsed)]
    drawn = np.random.default_rng(0).choice(len(plain), 20, replace=False)
    sentences = sorted((describe(plain[row], encoder) for row in drawn), key=_order)
    data = {"format": 1, "model": encoder.name, "credit": _CREDIT, "opens": _OPENING_LAYER, "sentences": sentences}
    STORED.write_text(json.dumps(data, separators=(",", ":")) + "\n", "utf-8")


def explorer_page(own: Sequence[dict[str, Any]] = ()) -> str:
    """The tree explorer as one HTML page, which needs no network.

    Parameters
    ----------
    own : sequence of dict
        Sentences that `explore_trees` has read, to list before the stored ones.
    """

    def joined(*files: str) -> str:
        return "\n".join((HERE / file).read_text("utf-8") for file in files)

    data = json.loads(STORED.read_bytes())
    data["sentences"][:0] = own
    parts = {
        "STYLE": joined("../atlas/view.css", "view.css"),
        "DATA": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),  # so no text can end its element
        "SCRIPT": joined("../atlas/map.js", "../atlas/picture.js", "view.js"),
    }
    return re.sub(r"\{\{(\w+)\}\}", lambda place: parts[place[1]], joined("page.html"))


def _frame(own: Sequence[dict[str, Any]]) -> dict[str, str]:
    size, page = "width: 100%; height: 680px; border: 1px solid #8884", html.escape(explorer_page(own))
    frame = f'<iframe title="A parse tree in each layer" style="{size}" srcdoc="{page}"></iframe>'
    return {"text/html": f'{_STYLE}<div class="explorer-page">{frame}</div>'}


def _typed(text: str, encoder: "Encoder") -> dict[str, Any]:
    from helpers.probes.shipped import layer_probes
    from helpers.tasks import parse

    layer_probes()[0].check_encoder(encoder)
    parsed, *more = parse(text, encoder=encoder)
    if more:
        raise ValueError("Type one sentence at a time.")
    return describe(parsed, encoder, typed=True)


def explore_trees(encoder: "Encoder") -> None:
    """Show the tree explorer in JupyterLab, with its stored sentences, under a box in which to type another.

    A typed sentence has no true tree, so it is compared with the one that `helpers.tasks.parse` gives.

    Parameters
    ----------
    encoder : Encoder
        BERT-base, which the probes were trained on. With another model, the box says that it cannot be used.
    """
    import ipywidgets as widgets
    from IPython.display import display

    from helpers.progress import BATCH_VARIABLE

    own: list[dict[str, Any]] = []
    hint = "Type an English sentence, then press Enter"
    box = widgets.Text(placeholder=hint, description="Sentence", continuous_update=False, layout={"width": "98%"})
    status = widgets.HTML().add_class("mathjax_ignore")
    if not os.environ.get(BATCH_VARIABLE):  # or its kernel is gone before anyone reads it
        display(widgets.VBox([box, status]).add_class("explorer-box"))
    page = display(_frame(own), raw=True, display_id=True)

    def show(_change: Any) -> None:
        if not box.value.strip():
            return
        status.value = "Working …"
        try:
            own.insert(0, _typed(box.value, encoder))
            page.update(_frame(own), raw=True)
            status.value = ""
        except (Exception, KeyboardInterrupt) as error:  # a callback's traceback would show nowhere
            status.value = html.escape(str(error) or "Stopped.")

    box.observe(show, "value")
