"""Vectors to points in a plane, points to clusters, and clusters to names."""

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import squareform
from sklearn.cluster import HDBSCAN
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from sklearn.metrics import adjusted_mutual_info_score, silhouette_samples
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize

from helpers.geometry import align, principal_components
from helpers.progress import progress, working

FEWEST_FOR_UMAP = 20  # fewer are drawn by PCA, and are not clustered
NEIGHBOURS = 5
MOST_BROAD = 8  # clusters
NEARLY = 0.9  # of the best silhouette

type Terms = dict[str, float]  # each with its weight in a name
_PHRASE, _WORD, _GRAMMAR = 1.3, 1.0, 0.7  # so "coal mine" wins a tie with "coal", and "of mine" loses it
_FUNCTION_WORDS = ENGLISH_STOP_WORDS | {"did", "does", "doing", "said", "says", "just", "shall", "having"}
_EMPTY_WORDS = ("a", "an", "the", "and", "or", "but")  # beside the keyword, they tell nothing of its meaning


class Density(NamedTuple):
    """HDBSCAN's settings. Among n points a cluster needs `size` √n, and at least five."""

    size: float
    min_samples: int | None  # None is the least size of a cluster
    takes_strays: bool
    selection: str = "eom"  # the most stable clusters, of any size; or "leaf", the smallest


DENSITIES = {
    "coarse": Density(1.0, 5, True),  # for notebook 5's test on homonyms
    "fine": Density(0.6, 5, False, "leaf"),
    "mixed": Density(0.6, None, False),  # HDBSCAN's defaults, for the paper's figures and claims
}
GRAINS = ("broad", *DENSITIES)  # the first was chosen by tests/benchmarks/clusters.py


def standardise(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`vectors` [layer, point, dim], with each dimension centred and scaled as it varies in `others`."""
    return np.array([StandardScaler().fit(known).transform(own) for own, known in zip(vectors, others, strict=True)])


def _project(vectors: np.ndarray, start: np.ndarray | None, seed: int) -> np.ndarray:
    plane = principal_components(normalize(vectors))
    if len(vectors) < FEWEST_FOR_UMAP:
        return plane
    with working("Compiling UMAP, for the first map only"):
        from umap import UMAP

    start = plane if start is None else start
    # UMAP cannot scale a start with no extent, as when every vector is the same.
    start = start + np.random.default_rng(seed).normal(scale=1e-4, size=start.shape)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "using precomputed metric")  # about inverse_transform, which is not used
        umap = UMAP(metric="precomputed", init=start, n_epochs=300, random_state=seed, n_jobs=1)
        return umap.fit_transform(cosine_distances(vectors))


def project_layers(vectors: np.ndarray, *, seed: int = 0) -> np.ndarray:
    """[layer, point, 2] from [layer, point, dim]: UMAP on cosine distances, or PCA for a handful of points.

    From the last layer down, each map starts from the one above and is turned to match it, so that a point
    can be followed.
    """
    planes: list[np.ndarray] = []
    for layer in progress(vectors[::-1], "Mapping", unit="layer"):
        plane = _project(layer, planes[-1] if planes else None, seed)
        plane = align(plane, planes[-1] if planes else plane)
        planes.append(plane / max(np.abs(plane).max(), 1e-6))
    return np.array(planes[::-1])


def nearest_neighbours(vectors: np.ndarray) -> np.ndarray:
    """[point, neighbour]: the nearest others by cosine, among `vectors` [point, dim] and not on their map."""
    if len(vectors) == 1:
        return np.zeros((1, 0), int)
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(vectors) - 1), algorithm="brute")
    return search.fit(normalize(vectors)).kneighbors(return_distance=False)


def _least_size(points: int, factor: float) -> int:
    return max(round(factor * points**0.5), 5)


def broad_groups(vectors: np.ndarray) -> np.ndarray:
    """[point]: groups among `vectors` [point, dim] by average linkage on cosine distances, or -1.

    The tree's top branches are often single outliers, so it is cut only under forks into two large groups. Points in
    a small group are in none, and add nothing to the silhouette. The finest cut with nearly the best silhouette wins,
    or one sense that lies far off would hide the differences among the rest.
    """
    distances, least = cosine_distances(vectors), _least_size(len(vectors), 0.5)
    tree = linkage(squareform(distances, checks=False), "average")
    sizes = np.concatenate([np.ones(len(vectors)), tree[:, 3]])
    forks = (sizes[tree[:, :2].astype(int)].min(axis=1) >= least) & (tree[:, 2] > 1e-5)  # equal vectors never part
    chosen, best = np.full(len(vectors), -1), 0.0
    for height in tree[forks, 2][::-1][: MOST_BROAD - 1]:
        groups = fcluster(tree, height - 1e-9, "distance")
        kept = np.bincount(groups)[groups] >= least
        if len(set(groups[kept])) > 1:
            score = silhouette_samples(distances[np.ix_(kept, kept)], groups[kept], metric="precomputed").sum()
            if score > NEARLY * best:
                chosen, best = np.where(kept, groups, -1), max(best, score)
    return chosen


def dense_groups(plane: np.ndarray, density: Density) -> np.ndarray:
    """[point]: the groups of one map [point, 2] by HDBSCAN, or -1."""
    size = _least_size(len(plane), density.size)
    method = HDBSCAN(size, min_samples=density.min_samples, cluster_selection_method=density.selection, copy=True)
    labels = method.fit_predict(plane)
    strays = labels < 0
    if density.takes_strays and strays.any() and not strays.all():
        labels[strays] = KNeighborsClassifier(5).fit(plane[~strays], labels[~strays]).predict(plane[strays])
    return labels


def _groups(vectors: np.ndarray, plane: np.ndarray, grain: str) -> np.ndarray:
    """[point]: one layer's groups, numbered from 0. A single group is none."""
    if len(plane) < FEWEST_FOR_UMAP:
        return np.full(len(plane), -1)
    labels = broad_groups(vectors) if grain == "broad" else dense_groups(plane, DENSITIES[grain])
    # UMAP scatters equal vectors, so each takes the group of the first.
    first: dict[bytes, int] = {}
    labels = np.array([first.setdefault(vector.tobytes(), n) for vector, n in zip(vectors, labels, strict=True)])
    groups = np.unique(labels[labels >= 0])
    return np.where((labels >= 0) & (len(groups) > 1), np.searchsorted(groups, labels), -1)


def find_clusters(vectors: np.ndarray, points: np.ndarray, grain: str) -> np.ndarray:
    """[layer, point]: the clusters of `vectors` [layer, point, dim] or of their maps, and -1 for the points in none.

    The last layer's clusters are numbered by size. Below it, a cluster takes the number of its closest match above.
    """
    found: list[np.ndarray] = []
    for index in reversed(range(len(points))):
        labels = _groups(vectors[index], points[index], grain)
        sizes = np.bincount(labels[labels >= 0])
        numbers = np.argsort(np.argsort(-sizes, kind="stable"))
        if found:
            shared = np.zeros((len(sizes), max(len(sizes), found[-1].max() + 1)))
            both = (labels >= 0) & (found[-1] >= 0)
            np.add.at(shared, (labels[both], found[-1][both]), 1)
            numbers = linear_sum_assignment(shared, maximize=True)[1]
        found.append(np.append(numbers, -1)[labels])
    return np.array(found[::-1])


def agreement(labels: pd.Series, clusters: np.ndarray) -> float:
    """Adjusted mutual information on the labelled uses, where those in no cluster count as one more cluster."""
    known = (labels != "").to_numpy()
    codes, names = pd.factorize(labels[known])
    return adjusted_mutual_info_score(codes, clusters[known]) if 1 < len(names) < len(codes) else np.nan


def _is_content(word: str) -> bool:
    return word.isalpha() and len(word) + (not word.isascii()) > 1 and word not in _FUNCTION_WORDS


def context_terms(words: Sequence[str], start: int, stop: int) -> Terms:
    """A sentence's content words, and the phrases around its keyword words[start:stop].

    A phrase takes in a neighbour, as in "coal mine", or reaches over one function word, as in "drum and bass".
    """
    lower, start, stop = ["", "", *map(str.lower, words), "", ""], start + 2, stop + 2
    keyword = lower[start:stop]
    terms = {word: _WORD for word in lower if _is_content(word) and not {word, word.removesuffix("s")} & set(keyword)}
    for step, edge in [(-1, start), (1, stop - 1)]:
        near, far = lower[edge + step], lower[edge + 2 * step]
        pair, triple = (" ".join(lower[min(start, end) : max(stop, end + 1)]) for end in (edge + step, edge + 2 * step))
        # An "s" after an apostrophe is no word.
        if near.isalpha() and near not in _EMPTY_WORDS and lower[edge + step - 1] not in ("'", "’"):
            terms[pair] = _GRAMMAR if near in _FUNCTION_WORDS else _PHRASE
        if near in _FUNCTION_WORDS and _is_content(far):
            terms[triple] = _PHRASE
    return terms


def telling_terms(terms: Sequence[Terms], members: np.ndarray, count: int = 3) -> list[str]:
    """The terms that are common in the sentences picked by the mask `members`, and rare in the others.

    At most one is a phrase of grammar alone, such as "of mine". It comes last, unless no other term is in even a
    tenth of the sentences, as with a pronoun, whose sentences share no subject.
    """
    inside, outside, weights = Counter[str](), Counter[str](), dict[str, float]()
    for own, member in zip(terms, members, strict=True):
        (inside if member else outside).update(own.keys())
        weights |= own
    size, others = int(members.sum()), int((~members).sum())
    scores = {
        term: weights[term] * n * math.log(n / size / ((outside[term] + 0.5) / (others + 1)) if others else math.e)
        for term, n in inside.items()
        if n >= min(size, 2)
    }
    content, grammar = list[str](), list[str]()
    for term in sorted(scores, key=lambda term: (-scores[term], term)):
        if scores[term] <= 0 or len(content + grammar) == count:
            break
        new, *old = ({word.removesuffix("s") for word in each.split()} for each in (term, *content))
        is_grammar = weights[term] == _GRAMMAR
        if not any(new <= other or other <= new for other in old) and not (is_grammar and grammar):
            (grammar if is_grammar else content).append(term)
    has_subject = any(inside[term] >= size / 10 for term in content)
    return content + grammar if has_subject else grammar + content
