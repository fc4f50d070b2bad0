"""From a word's sentences to its map in every layer."""

import json
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from helpers.atlas import maps
from helpers.cache import atomic, fingerprint, package_fingerprint, trim, used
from helpers.corpora.uses import as_labels, beside, check_spans
from helpers.paths import cache_dir
from helpers.sentences import Written, word_spans
from helpers.settings import SEED, check_settings, one_of

if TYPE_CHECKING:
    from helpers.models import Encoder
    from helpers.probes import SemanticProbe

ATLAS_FORMAT = 4
CONTEXT_WORDS = 50  # on either side of the keyword; more is rarely a real sentence, and costs time

_RULES = {"space": one_of("standardised", "raw"), "grain": one_of(*maps.GRAINS), "seed": SEED}
_THROUGH = {"standardised": " of standardised vectors", "probe": " through a probe", "raw": ""}
_NAMED_FORMS = 3


class View(NamedTuple):
    """The parts of an `Atlas` that depend on its space (how vectors are scaled) and grain (how they cluster)."""

    points: np.ndarray
    clusters: np.ndarray
    summary: pd.DataFrame
    neighbours: np.ndarray
    method: str


@dataclass(frozen=True, eq=False, repr=False)
class Atlas:
    """One word's uses, mapped and clustered in one `space` and `grain`. `build_atlas` makes it.

    Attributes
    ----------
    word, model, revision : str
        The word's spellings, and the model's name and identity.
    uses : DataFrame
        The table of uses. Its `label` is empty where a use has none.
    layers : list of int
    space, grain : str
        The view on show. `switch` gives the others, which `views` holds.
    notes : tuple of str
        What was sampled, dropped or left unclustered.
    """

    word: str
    model: str
    revision: str
    uses: pd.DataFrame
    layers: list[int]
    views: Mapping[tuple[str, str], View]
    space: str
    grain: str
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Atlas of “{self.word}”: {len(self.uses):,} uses, layers {self.layers}, {self.method}, {self.grain}>"

    @property
    def points(self) -> np.ndarray:
        """[layer, use, 2]: each use's place on the map."""
        return self.views[self.space, self.grain].points

    @property
    def clusters(self) -> np.ndarray:
        """[layer, use]: each use's cluster, or -1 for none."""
        return self.views[self.space, self.grain].clusters

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each `layer` and `cluster`: its `size`, the `terms` that name it, and its most `central` uses."""
        return self.views[self.space, self.grain].summary

    @property
    def neighbours(self) -> np.ndarray:
        """[layer, use, neighbour]: the rows of `uses` that are nearest by cosine, before the map flattens them."""
        return self.views[self.space, self.grain].neighbours

    @property
    def method(self) -> str:
        """How the map was made, in words."""
        return self.views[self.space, self.grain].method

    def _index(self, layer: int | None) -> int:
        if layer is not None and layer not in self.layers:
            raise ValueError(f"This atlas has layers {self.layers}, not {layer}.")
        return -1 if layer is None else self.layers.index(layer)

    def view(self, layer: int) -> tuple[np.ndarray, np.ndarray, dict[int, str]]:
        """The points [use, 2], clusters [use] and cluster names of one `layer`, as `plot_atlas` takes them."""
        index = self._index(layer)
        own = self.summary[self.summary.layer == layer]
        return self.points[index], self.clusters[index], dict(zip(own.cluster, own.terms, strict=True))

    def switch(self, *, space: str | None = None, grain: str | None = None) -> Self:
        """The same uses in another `space`, such as "raw", or with clusters of another `grain`, such as "fine"."""
        key = space or self.space, grain or self.grain
        if key not in self.views:
            raise ValueError(f"This atlas has the spaces and grains {list(self.views)}, not {key}.")
        return replace(self, space=key[0], grain=key[1])

    def table(self, *, layer: int | None = None) -> pd.DataFrame:
        """A row for each use, with its cluster and place in a `layer` (the last, by default), and its own columns."""
        number, labels = self.layers[self._index(layer)], self.uses.label
        points, clusters, names = self.view(number)
        ours = {
            "sentence": self.uses.sentence,
            "keyword": keywords(self.uses),
            **({"label": labels} if (labels != "").any() else {}),
            "cluster": clusters,
            "cluster_name": [names.get(cluster, "") for cluster in clusters],
            "layer": number,
            "x": points[:, 0],
            "y": points[:, 1],
            "space": self.space,
            "grain": self.grain,
        }
        return beside(pd.DataFrame(ours), self.uses.drop(columns=["sentence", "label"]), reserved=["label"])

    def agreement(self, *, layer: int | None = None) -> float:
        """How well the clusters of a `layer` match the labels, as AMI: 0 is chance, 1 perfect, and NaN no labels."""
        return maps.agreement(self.uses.label, self.clusters[self._index(layer)])


def keywords(uses: pd.DataFrame) -> list[str]:
    return [text[start:stop] for text, start, stop in zip(uses.sentence, uses.start, uses.stop, strict=True)]


def contexts(uses: pd.DataFrame) -> list[tuple[Written, int, int]]:
    """Each use's words with their text, and the range of its keyword among them."""
    found = []
    for text, start, stop in zip(uses.sentence, uses.start, uses.stop, strict=True):
        # A keyword inside a longer run of letters, as in Thai, is cut out of it.
        cuts = [(a, *(c for c in (start, stop) if a < c < b), b) for a, b in word_spans(text)]
        spans = [span for edges in cuts for span in pairwise(edges)]
        first, last = bisect_right(spans, start, key=lambda s: s[1]), bisect_left(spans, stop, key=lambda s: s[0])
        low = max(first - CONTEXT_WORDS, 0)
        kept = spans[low : last + CONTEXT_WORDS]
        begin, end = kept[0][0], kept[-1][1]
        words = Written([text[a:b] for a, b in kept], text[begin:end], [(a - begin, b - begin) for a, b in kept])
        found.append((words, first - low, last - low))
    return found


def embed_uses(uses: pd.DataFrame, encoder: "Encoder", *, layers: Iterable[int] | None = None) -> np.ndarray:
    """The keyword's vector in each of its uses. The model reads up to 50 words on either side.

    Parameters
    ----------
    uses : DataFrame
        With the columns `sentence`, `start` and `stop`, as from `SentenceIndex.search` or `read_uses`.
    encoder : Encoder
    layers : iterable of int, optional
        By default, all.

    Returns
    -------
    array [layer, use, dim]
    """
    read = contexts(uses)
    targets = [(index, start, stop) for index, (_, start, stop) in enumerate(read)]
    return encoder.embed([words for words, _, _ in read], layers=layers, targets=targets)


def _points(vectors: np.ndarray, seed: int) -> np.ndarray:
    """`project_layers`, from the cache if that holds the map of these very vectors, undamaged."""
    path = cache_dir() / "atlases" / f"{fingerprint(ATLAS_FORMAT, package_fingerprint(), vectors, seed)}.json"
    with suppress(FileNotFoundError, ValueError, TypeError, KeyError, RecursionError):
        entry = json.loads(path.read_bytes())
        if entry["checksum"] == fingerprint(entry["points"]):
            used(path)
            return np.array(entry["points"])
    points = maps.project_layers(vectors, seed=seed).tolist()
    with atomic(path) as scratch:
        scratch.write_text(json.dumps({"checksum": fingerprint(points), "points": points}))
    trim(incoming=path.stat().st_size)
    return np.array(points)


def _describe(vectors: np.ndarray, clusters: np.ndarray, terms: list[maps.Terms], word: str) -> Iterator[tuple]:
    """For each cluster of one layer: its number, size, name, and three most central uses."""
    unit = normalize(vectors)
    for cluster in sorted(set(clusters.tolist()) - {-1}):
        members = clusters == cluster
        central = np.flatnonzero(members)[np.argsort(-unit[members] @ unit[members].mean(axis=0))[:3]]
        yield cluster, int(members.sum()), ", ".join(maps.telling_terms(terms, members)) or word, central.tolist()


def _other_words(read: list[tuple[Written, int, int]]) -> list[tuple[int, int, int]]:
    """About four more words of each sentence, as targets. A decoder's first vector is outsized, so it is left out."""
    targets = []
    for index, (words, start, stop) in enumerate(read):
        rest = [place for place in range(1, len(words)) if not start <= place < stop]
        targets += [(index, place, place + 1) for place in rest[len(rest) // 8 :: len(rest) // 4 + 1]]
    return targets


def _spaces(
    uses: pd.DataFrame, encoder: "Encoder", layers: list[int], space: str, probe: "SemanticProbe | None"
) -> dict[str, np.ndarray]:
    """The keyword's vectors [layer, use, dim] in the space that was asked for, and then raw."""
    read = contexts(uses)
    targets = [(index, start, stop) for index, (_, start, stop) in enumerate(read)]
    others = _other_words(read) if space == "standardised" and probe is None else []
    # Every layer is encoded at once, so that choosing another later runs no model.
    vectors = encoder.embed([words for words, _, _ in read], targets=targets + others)[layers]
    raw, reference = np.split(vectors, [len(uses)], axis=1)
    if probe is not None:
        return {"probe": np.array([probe.transform(layer) for layer in raw]), "raw": raw}
    return {"standardised": maps.standardise(raw, reference), "raw": raw} if len(others) > 1 else {"raw": raw}


def _views(vectors: np.ndarray, layers: list[int], terms: list[maps.Terms], word: str, seed: int) -> dict[str, View]:
    """The maps of `vectors` [layer, use, dim], with the clusters of each grain."""
    points, views = _points(vectors, seed), {}
    neighbours = np.array([maps.nearest_neighbours(layer) for layer in vectors])
    method = "PCA" if len(terms) < maps.FEWEST_FOR_UMAP else "UMAP"
    for grain in maps.GRAINS:
        clusters = maps.find_clusters(vectors, points, grain)
        rows = [
            (layer, *cluster)
            for layer, own, found in zip(layers, vectors, clusters, strict=True)
            for cluster in _describe(own, found, terms, word)
        ]
        summary = pd.DataFrame(rows, columns=["layer", "cluster", "size", "terms", "central"])
        views[grain] = View(points, clusters, summary, neighbours, method)
    return views


def check_view(encoder: "Encoder", *, probe: "SemanticProbe | None" = None, **settings: Any) -> None:
    """Refuse bad settings of `build_atlas`, before any model runs."""
    if unknown := settings.keys() - _RULES.keys():
        raise TypeError(f"An atlas has no setting {min(unknown)!r}.")
    check_settings(_RULES, settings)
    if probe is not None:
        if settings.get("space") == "raw":
            raise ValueError(
                "Choose either a probe or the space 'raw': a probe maps the vectors into a space of its own."
            )
        probe.check_encoder(encoder)
        if len(probe.matrix_) != encoder.dim:
            raise ValueError(f"The probe reads {len(probe.matrix_)} dimensions, but {encoder.name} has {encoder.dim}.")


def _checked(uses: pd.DataFrame) -> pd.DataFrame:
    if missing := [name for name in ("sentence", "start", "stop") if name not in uses]:
        raise ValueError(f"A table of uses needs the columns sentence, start and stop, and this lacks {missing[0]}.")
    if uses.empty:
        raise ValueError("There are no sentences to map.")
    check_spans(uses)
    uses = uses.reset_index(drop=True).astype({"start": int, "stop": int})
    labels = as_labels(uses.label if "label" in uses else [""] * len(uses))
    # A search of a plain table gives no labels unless it is asked to, but it keeps the table's own columns.
    own = [name for name in uses if name != "label" and str(name).lower() in ("your_label", "label", "sense")]
    if own and (labels == "").all():
        labels = as_labels(uses[own[0]])
        uses = uses.drop(columns=own[0]) if own[0] == "your_label" else uses
    return uses.assign(label=labels)


def build_atlas(
    uses: pd.DataFrame,
    encoder: "Encoder",
    *,
    layers: Iterable[int] | None = None,
    space: str = "standardised",
    grain: str = "broad",
    probe: "SemanticProbe | None" = None,
    seed: int = 0,
) -> Atlas:
    """Map and cluster a word's uses. The atlas also holds the raw map and every grain: see `Atlas.switch`.

    Each layer's map starts from the one above, so a lower layer looks different when it is mapped alone.

    Parameters
    ----------
    uses : DataFrame
        With the columns `sentence`, `start` and `stop`, and perhaps `label` and others.
    encoder : Encoder
    layers : iterable of int, optional
        By default, all.
    space : {"standardised", "raw"}
        Whether to centre and scale each dimension by the other words of the sentences. The paper does not.
    grain : {"broad", "coarse", "fine", "mixed"}
        How to cluster. "broad" clusters the vectors, and agrees best with human judgments. The others run HDBSCAN on
        the two-dimensional map.
    probe : SemanticProbe, optional
        Map every layer through this probe, in place of standardising.
    seed : int

    Examples
    --------
    >>> from helpers import Encoder
    >>> from helpers.corpora import starter_uses
    >>> atlas = build_atlas(starter_uses("bank")[:10], Encoder("google/bert_uncased_L-2_H-128_A-2"))
    >>> atlas.points.shape  # [layer, use, 2]
    (3, 10, 2)
    """
    from helpers.models import check_layers  # here, since a search or a page needs no torch

    check_view(encoder, probe=probe, space=space, grain=grain, seed=seed)
    notes = list(uses.attrs.get("notes", ()))
    uses, wanted = _checked(uses), sorted(set(check_layers(layers, encoder.n_layers)))
    if len(uses) < maps.FEWEST_FOR_UMAP:
        notes.append(f"Too few to cluster: clustering needs {maps.FEWEST_FOR_UMAP} uses, and this map has {len(uses)}.")
    if (fitted := getattr(probe, "layers_", None)) is not None and fitted.tolist() != wanted:
        notes.append(f"The probe was fitted on layer {', '.join(map(str, fitted))}, and may not suit the other layers.")
    forms = [form for form, _ in Counter(map(str.lower, keywords(uses))).most_common()]
    word = ", ".join(forms[:_NAMED_FORMS]) + (", …" if len(forms) > _NAMED_FORMS else "")
    terms = [maps.context_terms(*context) for context in contexts(uses)]

    spaces, views = _spaces(uses, encoder, wanted, space, probe), {}
    for name, vectors in spaces.items():
        for size, view in _views(vectors, wanted, terms, word, seed).items():
            views[name, size] = view._replace(method=view.method + _THROUGH[name])
    return Atlas(word, encoder.name, encoder.revision, uses, wanted, views, next(iter(spaces)), grain, tuple(notes))
