"""Scoring probed sentences against their parses, as Hewitt and Manning (2019) define it."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import rankdata

from helpers.geometry.trees import spanning_tree, squared_distances, tree_distances
from helpers.probes.intervals import Estimate, mean_interval, percent, resampled_unit
from helpers.probes.structural import by_sentence, single_rooted
from helpers.sentences import ParsedSentence


class Distances(list[ArrayLike]):
    """A distance matrix [word, word] for each sentence. The scoring functions accept it instead of points."""


def groups_of(places: ArrayLike, sentences: Sequence[ParsedSentence]) -> np.ndarray:
    """The group that intervals resample for each item, given its sentence's index: its document, or its sentence."""
    places = np.asarray(places, dtype=int)
    documents = np.array([sentence.document for sentence in sentences])[places]
    return documents if resampled_unit(documents) == "document" else places


def sentence_distances(points: ArrayLike | Distances, sentences: Sequence[ParsedSentence]) -> Iterator[np.ndarray]:
    """Each sentence's predicted tree distances [word, word]: the squared distances of `points` [word, rank]."""
    if not isinstance(points, Distances):
        yield from map(squared_distances, by_sentence(points, [sentence.words for sentence in sentences]))
        return
    for given, sentence in zip(points, sentences, strict=True):
        array, count = np.asarray(given, dtype=float), len(sentence.words)
        if array.shape != (count, count) or not np.isfinite(array).all():
            raise ValueError(f"Distances must be finite and [word, word], here {[count] * 2}, not {[*array.shape]}.")
        yield (array + array.T) / 2 - min(array.min(), 0)  # an edge has no direction, and only the order counts


def _trees(
    points: ArrayLike | Distances, sentences: Sequence[ParsedSentence]
) -> Iterator[tuple[int, ParsedSentence, np.ndarray]]:
    kept = set(single_rooted([sentence.heads for sentence in sentences]))
    every = enumerate(sentence_distances(points, sentences))
    return ((index, sentences[index], distances) for index, distances in every if index in kept)


def _edges(distances: np.ndarray, words: np.ndarray) -> set[tuple[int, ...]]:
    heads = spanning_tree(distances[np.ix_(words, words)])
    return {tuple(sorted(words[[node, head - 1]])) for node, head in enumerate(heads) if head}


def edges_found(points: ArrayLike | Distances, sentences: Sequence[ParsedSentence]) -> pd.DataFrame:
    """Whether the minimum spanning trees of `points` [word, rank] hold each true edge, ignoring punctuation.

    A row has the edge's place among `sentences` as `sentence`, `word` and `other`, and then `found`.
    """
    rows = []
    for index, sentence, distances in _trees(points, sentences):
        words = np.flatnonzero(~np.array(sentence.punctuation))
        if len(words) > 1:
            predicted = _edges(distances, words)
            rows += [
                (index, *edge, edge in predicted) for edge in sorted(_edges(tree_distances(sentence.heads), words))
            ]
    return pd.DataFrame(rows, columns=["sentence", "word", "other", "found"])


def uuas(points: ArrayLike, sentences: Sequence[ParsedSentence]) -> Estimate:
    """Undirected unlabelled attachment score: the percentage of true edges that are found, ignoring punctuation.

    Parameters
    ----------
    points : array [word, rank]
        Every word of the sentences in order, in a probe's space.
    sentences : list of ParsedSentence

    Examples
    --------
    >>> sentence = ParsedSentence(["the", "old", "ship"], [3, 3, 0], ["det", "amod", "root"], ["X"] * 3, "")
    >>> uuas([[0], [1], [2]], [sentence]).value
    50.0
    """
    edges = edges_found(points, sentences)
    return percent(edges.found, groups_of(edges.sentence, sentences))


def _rank_correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation along the last axis, averaged over any other. A constant row counts as 0."""
    a, b = (rankdata(values, axis=-1) - (values.shape[-1] + 1) / 2 for values in (first, second))
    return float(np.mean((a * b).sum(-1) / np.sqrt((a * a).sum(-1) * (b * b).sum(-1)).clip(min=1e-12)))


def distance_spearman(points: ArrayLike | Distances, sentences: Sequence[ParsedSentence]) -> Estimate:
    """The rank correlation of the squared distances of `points` [word, rank] with the trees of `sentences`.

    It is taken for each word, averaged by sentence length, and then over the lengths 5 to 50.
    """
    scored = {
        index: _rank_correlation(distances, tree_distances(sentence.heads))
        for index, sentence, distances in _trees(points, sentences)
        if 5 <= len(distances) <= 50
    }
    lengths = [len(sentences[index].words) for index in scored]
    counts = Counter(lengths)
    weights = [1 / counts[length] for length in lengths]
    estimate = mean_interval(list(scored.values()), groups_of(list(scored), sentences), weights=weights)
    return estimate._replace(n=len(scored))


def roots_found(points: ArrayLike, sentences: Sequence[ParsedSentence]) -> pd.DataFrame:
    """A row for each `sentence`, with `right` true if the root has its shortest vector, ignoring punctuation."""
    heads = [sentence.heads for sentence in sentences]
    clouds, kept = by_sentence(points, heads), single_rooted(heads)
    shortest = (np.where(sentences[index].punctuation, np.inf, (clouds[index] ** 2).sum(1)).argmin() for index in kept)
    right = [heads[index][word] == 0 for index, word in zip(kept, shortest, strict=True)]
    return pd.DataFrame({"sentence": kept, "right": right})


def pair_distances(points: ArrayLike, sentences: Sequence[ParsedSentence]) -> pd.DataFrame:
    """A row for each ordered pair of words in `sentences`, ignoring punctuation, from their `points` [word, rank].

    `sentence`, `word` and `other` locate it; `tree` and `squared` are its two distances; `relation` is the
    word's relation where the other is its head, and empty elsewhere.
    """
    columns: dict[str, list[np.ndarray]] = {}
    for index, sentence, distances in _trees(points, sentences):
        kept = ~np.array(sentence.punctuation)
        word, other = np.nonzero(np.outer(kept, kept) & ~np.eye(len(kept), dtype=bool))
        values = {
            "sentence": np.full(len(word), index),
            "word": word,
            "other": other,
            "tree": tree_distances(sentence.heads)[word, other],
            "squared": distances[word, other],
            "relation": np.where(np.array(sentence.heads)[word] == other + 1, np.array(sentence.relations)[word], ""),
        }
        for name, array in values.items():
            columns.setdefault(name, []).append(array)
    return pd.DataFrame({name: np.concatenate(arrays) for name, arrays in columns.items()})
