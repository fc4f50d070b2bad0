"""Choosing a word's sense: by the nearest centroid, or by a ranker that weighs several clues."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, sparse
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.validation import check_is_fitted

from helpers.probes.base import Probe, check_vectors
from helpers.settings import FLAG, NOT_NEGATIVE


def group_sums(vectors: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The sum [group, dim] of the vectors that share each code."""
    return sparse.csr_array((np.ones(len(codes), np.float32), (codes, np.arange(len(codes))))) @ vectors


def pick(candidates: Sequence[Sequence[str]], scores: np.ndarray) -> np.ndarray:
    """Each word's best-scoring candidate; its first where all scores are NaN, and "" where it has none."""
    best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
    return np.array([keys[index] if len(keys) else "" for keys, index in zip(candidates, best, strict=True)])


class SenseCentroids(Probe):
    """The mean vector of each sense. A new word takes the candidate sense that is nearest by cosine.

    Parameters
    ----------
    standardise : bool
        Whether cosines are taken after each dimension is given a mean of 0 and a standard deviation of 1 over the
        training vectors. Without it, a few very large dimensions dominate every cosine of a model such as GPT-2.

    Attributes
    ----------
    senses_, counts_ : array [sense]
    centroids_ : array [sense, dim]
        The means of the vectors as they were given.

    Examples
    --------
    >>> probe = SenseCentroids().fit([[1, 0], [2, 1], [0, 1]], ["money", "money", "river"])
    >>> probe.predict([[0.2, 3]], [["money", "river"]]).tolist()
    ['river']
    """

    rules: ClassVar = {"standardise": FLAG}

    def __init__(self, *, standardise: bool = False) -> None:
        self.standardise = standardise

    def fit(self, vectors: ArrayLike, senses: ArrayLike) -> Self:
        """Average the `vectors` [word, dim] that share each of `senses` [word]."""
        self.check()
        codes, names = pd.factorize(np.asarray(senses), sort=True)
        if not len(codes) or (codes < 0).any():
            raise ValueError("Every vector needs a sense, and there must be at least one.")
        self.senses_, self.counts_ = np.asarray(names), np.bincount(codes)
        inputs = check_vectors(vectors, len(codes))
        self.centroids_ = group_sums(inputs, codes) / self.counts_[:, None].astype(np.float32)
        if self.standardise:
            scaler = StandardScaler().fit(inputs)
            self.mean_, self.scale_ = scaler.mean_.astype(np.float32), scaler.scale_.astype(np.float32)
        return self

    def _rows(self, candidates: Sequence[Sequence[str]]) -> np.ndarray:
        """Each candidate's row [word, candidate] in `centroids_`, or -1."""
        check_is_fitted(self)
        if any(isinstance(keys, str) for keys in candidates):
            raise TypeError("Each word needs a list of candidate senses, not a single string.")
        counts = np.array([len(keys) for keys in candidates], dtype=int)
        rows = np.full((len(counts), counts.max(initial=1)), -1)
        listed = np.arange(rows.shape[1]) < counts[:, None]
        rows[listed] = pd.Index(self.senses_).get_indexer(list(chain.from_iterable(candidates)))
        return rows

    def counts(self, candidates: Sequence[Sequence[str]]) -> np.ndarray:
        """How often each candidate [word, candidate] occurred in training."""
        return np.append(self.counts_, 0)[self._rows(candidates)]

    def similarities(
        self, vectors: ArrayLike, candidates: Sequence[Sequence[str]], *, projection: np.ndarray | None = None
    ) -> np.ndarray:
        """The cosines [word, candidate] to the centroids, or NaN for a sense that training never saw.

        `projection` [dim, m] maps the words and the centroids first, instead of standardising them.
        """
        rows = self._rows(candidates)
        words = check_vectors(vectors, len(rows), self.centroids_.shape[1])
        cosines = np.full(rows.shape, np.nan, np.float32)
        if (rows < 0).all():
            return cosines
        used = np.unique(rows[rows >= 0])
        centroids = self.centroids_[used]
        if projection is not None:
            words, centroids = words @ projection, centroids @ projection
        elif self.standardise:
            words, centroids = (words - self.mean_) / self.scale_, (centroids - self.mean_) / self.scale_
        words, centroids = normalize(words), normalize(centroids)
        for column, row in enumerate(rows.T):
            seen = row >= 0
            cosines[seen, column] = np.einsum("wd,wd->w", words[seen], centroids[np.searchsorted(used, row[seen])])
        return cosines

    def predict(
        self, vectors: ArrayLike, candidates: Sequence[Sequence[str]], *, projection: np.ndarray | None = None
    ) -> np.ndarray:
        """Each word's nearest candidate among those seen in training. The fallback is its first candidate."""
        return pick(candidates, self.similarities(vectors, candidates, projection=projection))


def is_right(predicted: Iterable[str], gold: Iterable[Collection[str]]) -> np.ndarray:
    """A mask [word] of whether each prediction is among its word's gold keys."""
    return np.array(
        [key == keys if isinstance(keys, str) else key in keys for key, keys in zip(predicted, gold, strict=True)]
    )


def centroids_without(vectors: ArrayLike, labels: ArrayLike, words: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """The centroid [case, word, dim] of the label of each of `words` [case, word], without `left_out` [case, any]."""
    codes = pd.factorize(np.asarray(labels))[0]
    inputs = check_vectors(vectors, len(codes))
    sums, counts = group_sums(inputs, codes)[codes[words]], np.bincount(codes)[codes[words]]
    for rows in left_out.T:
        case, word = np.nonzero(codes[words] == codes[rows, None])
        sums[case, word] -= inputs[rows[case]]
        counts[case, word] -= 1
    if not counts.all():
        raise ValueError("A label with one occurrence has no centroid once that is left out.")
    return sums / counts[..., None].astype(np.float32)


def _checked(clues: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The clues, and which places [word, candidate] hold a candidate."""
    array = np.asarray(clues, dtype=float)
    if array.ndim != 3:
        raise ValueError(f"Expected clues [word, candidate, clue], not an array of shape {array.shape}.")
    listed = ~np.isnan(array).all(axis=-1)
    if not np.isfinite(array[listed]).all():
        raise ValueError("A candidate's clues must all be numbers, or all NaN where a word has no such candidate.")
    return array, listed


class SenseRanker(Probe):
    """Scores each candidate sense by a weighted sum of its clues, which are features such as cosines and counts.

    A softmax turns a word's scores into probabilities, and the weights maximise the right senses' log probability.

    Parameters
    ----------
    penalty : float
        The strength of the L2 penalty on the weights, with each clue scaled to a standard deviation of 1.
    """

    rules: ClassVar = {"penalty": NOT_NEGATIVE}

    def __init__(self, *, penalty: float = 1.0) -> None:
        self.penalty = penalty

    def fit(self, clues: ArrayLike, right: ArrayLike) -> Self:
        """Learn from `clues` [word, candidate, clue], NaN past the last candidate, and `right` [word, candidate]."""
        self.check()
        array, listed = _checked(clues)
        marked = np.asarray(right, dtype=bool)
        if marked.shape != listed.shape:
            raise ValueError(f"The clues are for {listed.shape} words and candidates, but `right` is {marked.shape}.")
        telling = (listed & marked).any(axis=1) & (listed & ~marked).any(axis=1)
        if not telling.any():
            raise ValueError("The ranker needs a word with both a right and a wrong candidate.")
        listed &= telling[:, None]
        rows, is_right, sizes = array[listed], marked[listed], listed.sum(axis=1)[telling]  # a row for each candidate
        spread = np.where(rows.std(axis=0) > 0, rows.std(axis=0), 1)
        rows, starts = rows / spread, np.cumsum(sizes) - sizes

        def log_total(scores: np.ndarray) -> tuple[float, np.ndarray]:
            """The sum over words of log(sum(exp(scores))), and its gradient [clue]."""
            totals = np.logaddexp.reduceat(scores, starts)
            return totals.sum(), np.exp(scores - np.repeat(totals, sizes)) @ rows

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            scores = rows @ weights
            total, slope = log_total(scores)
            of_right, right_slope = log_total(np.where(is_right, scores, -np.inf))
            return total - of_right + self.penalty * weights @ weights, slope - right_slope + 2 * self.penalty * weights

        self.weights_ = optimize.minimize(loss, np.zeros(len(spread)), jac=True).x / spread  # [clue]
        return self

    def scores(self, clues: ArrayLike) -> np.ndarray:
        """The weighted sums [word, candidate] of the clues, NaN past a word's last candidate."""
        check_is_fitted(self)
        array = _checked(clues)[0]
        if array.shape[-1] != len(self.weights_):
            raise ValueError(f"There are {array.shape[-1]} clues, but the ranker was fitted on {len(self.weights_)}.")
        return array @ self.weights_
